// Forge takes --force on update-status only from an operator, who shows consent with a variable.

export const CONSENT = "FORGE_ALLOW_FORCE=1";

export function hasConsent(env: NodeJS.ProcessEnv): boolean {
  return env.FORGE_ALLOW_FORCE === "1";
}

export function needsConsentToForce(verb: string): boolean {
  return verb === "update-status";
}
