// Forge accepts --force on update-status only with consent. An operator, meaning the person in charge,
// gives that by setting a variable.

export const CONSENT = "FORGE_ALLOW_FORCE=1";

export function hasConsent(env: NodeJS.ProcessEnv): boolean {
  return env.FORGE_ALLOW_FORCE === "1";
}

export function needsConsentToForce(verb: string): boolean {
  return verb === "update-status";
}
