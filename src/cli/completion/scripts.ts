// The completion script for each shell. A script hands the command line's words to `store-guard __complete`, and offers
// each line of the answer as a candidate. The lines are plain text, which the shell never evaluates.

export const COMPLETE_COMMAND = "__complete";
/** The exit code that asks the shell to complete file names. */
export const EXIT_FILES = 3;

// bash replaces only the part of a word after its last `:` or `=`, so the part before, `kept`, is cut from each candidate.
// In bash and zsh, no space is added after a candidate that ends in `=`, since a value follows.
const bash = `_store_guard_complete() {
  local line=\${COMP_LINE:0:COMP_POINT} words candidates candidate
  # Not COMP_WORDS, which bash also splits at the colons in an id.
  read -a words <<<"$line"
  if [[ $line == *[^\\\\][[:space:]] ]]; then words+=(""); fi
  COMPREPLY=()
  candidates=$(store-guard ${COMPLETE_COMMAND} "\${words[@]}" 2>/dev/null)
  if [ $? -eq ${EXIT_FILES} ]; then compopt -o default 2>/dev/null; fi
  local word=\${words[\${#words[@]}-1]} kept=
  if [[ $COMP_WORDBREAKS == *:* && $word == *:* ]]; then kept=\${word%:*}:; fi
  if [[ $COMP_WORDBREAKS == *=* && \${word#"$kept"} == *=* ]]; then kept=\${word%=*}=; fi
  while IFS= read -r candidate; do
    if [ -n "$candidate" ]; then COMPREPLY+=("$(printf %q "\${candidate#"$kept"}")"); fi
  done <<<"$candidates"
  if [[ \${#COMPREPLY[@]} == 1 && \${COMPREPLY[0]} == *= ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -F _store_guard_complete store-cli store-guard
`;

const zsh = `_store_guard_complete() {
  local candidates
  candidates=$(store-guard ${COMPLETE_COMMAND} "\${(@Q)words[1,CURRENT-1]}" "\${(Q)PREFIX}" 2>/dev/null)
  if (( $? == ${EXIT_FILES} )); then _files; return; fi
  local -a all=(\${(f)candidates})
  compadd -S '' -- \${(M)all:#*=}
  compadd -- \${all:#*=}
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
compdef _store_guard_complete store-cli store-guard
`;

const fish = `function __store_guard_complete
    set -l word (commandline -ct | string unescape)
    store-guard ${COMPLETE_COMMAND} (commandline -opc) "$word" 2>/dev/null
    if test $status -eq ${EXIT_FILES}
        __fish_complete_path (commandline -ct)
    end
end
complete -c store-cli -f -a '(__store_guard_complete)'
complete -c store-guard -f -a '(__store_guard_complete)'
`;

export const COMPLETION_SCRIPTS = { bash, zsh, fish };
export const COMPLETION_SHELLS = ["bash", "zsh", "fish"] as const;
