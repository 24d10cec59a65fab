#!/bin/sh
# Installs store-guard for one user, upgrades it, or takes it away again.
set -eu

NEWLINE='
'
RC_NOTE='# added by store-guard'

usage() {
  cat <<'TEXT'
Usage: ./install.sh [--prefix DIR] [--add-to-shell | --uninstall]

  --prefix DIR    Install into DIR/bin and DIR/lib/store-guard (default: ~/.local)
  --add-to-shell  Put DIR/bin first on PATH in your bash, zsh or fish start-up file
  --uninstall     Remove what was installed, and the line in the start-up file

Run it again to upgrade.
TEXT
}

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit 1
}

# Quotes a word for sh and fish alike. Backslashes go outside the quotes, because fish treats them as escapes inside.
quoted() {
  printf "'%s'" "$(printf '%s' "$1" | sed "s/['\\\\]/'\\\\&'/g")"
}

# Prints the line that puts the shims first on PATH, for the shell named in $1.
path_line() {
  if [ "$1" = fish ]; then
    printf "set -gx PATH %s \$PATH" "$(quoted "$bin")"
  else
    printf "export PATH=%s:\"\$PATH\"" "$(quoted "$bin")"
  fi
}

# A terminal on macOS starts a login bash, which reads the first of these and no .bashrc.
login_file() {
  for name in .bash_profile .bash_login .profile; do
    if [ -f "$HOME/$name" ]; then printf '%s' "$HOME/$name" && return; fi
  done
  printf '%s' "$HOME/.bash_profile"
}

# ZDOTDIR is often set in .zshenv without being exported, so only zsh knows it.
zsh_folder() {
  # shellcheck disable=SC2016 # zsh expands it
  folder=$(zsh -c 'printf "\n%s\n" "$ZDOTDIR"' 2>/dev/null </dev/null | tail -n 1)
  printf '%s' "${folder:-${ZDOTDIR:-$HOME}}"
}

# Prints the start-up file of the shell named in $1, or nothing for an unknown shell. "bashrc" is no shell:
# uninstall passes it so that .bashrc is cleaned on macOS too.
rc_file() {
  case $1 in
    bash) if [ "$(uname)" = Darwin ]; then login_file; else printf '%s' "$HOME/.bashrc"; fi ;;
    bashrc) printf '%s' "$HOME/.bashrc" ;;
    zsh) printf '%s' "$(zsh_folder)/.zshrc" ;;
    fish) printf '%s' "${XDG_CONFIG_HOME:-$HOME/.config}/fish/config.fish" ;;
  esac
}

is_in_rc() {
  [ -f "$(rc_file "$1")" ] && grep -qF -- "$(path_line "$1") $RC_NOTE" "$(rc_file "$1")"
}

# The line's comment says whether the file, or a line break before the line, had to be added too.
# remove_from_rc reads that, so that it can leave everything exactly as it was.
add_to_rc() {
  rc=$(rc_file "$1")
  line="$(path_line "$1") $RC_NOTE"
  if [ ! -e "$rc" ] && [ ! -L "$rc" ]; then
    mkdir -p "${rc%/*}"
    line="$line, with this file"
  elif [ -s "$rc" ] && [ -n "$(tail -c 1 "$rc")" ]; then
    line="$NEWLINE$line, with the line break before it"
  fi
  printf '%s\n' "$line" >>"$rc"
  printf 'Added that line to %s. It applies in new shells.\n' "$rc"
}

remove_from_rc() {
  is_in_rc "$1" || return 0
  rc=$(rc_file "$1")
  line="$(path_line "$1") $RC_NOTE"
  # The dot keeps the final line breaks, which $(...) would strip.
  text=$(cat "$rc" && echo .)
  text=${text%.}
  before=${text%%"$line"*}
  rest=${text#*"$line"}
  note=${rest%%"$NEWLINE"*}
  after=${rest#"$note"}
  after=${after#"$NEWLINE"}
  if [ -z "$after" ] && [ "$note" = ', with the line break before it' ]; then before=${before%"$NEWLINE"}; fi
  if [ -z "$before$after" ] && [ "$note" = ', with this file' ] && [ ! -L "$rc" ]; then
    rm "$rc"
  else
    # The file is written in place, so that a symlink stays a symlink.
    printf '%s' "$before$after" >"$rc"
  fi
  printf 'Removed the PATH line from %s.\n' "$rc"
}

offer_path() {
  shell=${SHELL:-sh}
  shell=${shell##*/}
  printf '\nPut it first on PATH with:\n\n  %s\n\n' "$(path_line "$shell")"
  if [ -z "$(rc_file "$shell")" ]; then
    if $add_to_shell; then fail "--add-to-shell knows bash, zsh and fish, but SHELL is $shell. Add the line yourself."; fi
  elif is_in_rc "$shell"; then
    printf '%s has that line already.\n' "$(rc_file "$shell")"
  elif $add_to_shell; then
    add_to_rc "$shell"
  elif [ -t 0 ] && [ -t 1 ]; then
    printf 'Add that line to %s? [y/N] ' "$(rc_file "$shell")"
    read -r answer || answer=
    case $answer in [yY] | [yY][eE][sS]) add_to_rc "$shell" ;; esac
  fi
}

# Whether the file is one of the two shims, which both have this comment on their second line.
is_ours() {
  [ -f "$1" ] && head -n 2 "$1" | grep -q '^# store-guard: '
}

check_node() {
  command -v node >/dev/null || fail 'node is not on PATH. Install Node 20.19 or later, then run this again.'
  case $(node --version) in
    v20.19.* | v20.[2-9][0-9].* | v2[1-9].* | v[3-9][0-9].*) ;;
    *) fail "Node $(node --version) is too old. Install Node 20.19 or later, then run this again." ;;
  esac
}

# A clone is built if its source is newer than its build. An installed copy has no src/, and is built already.
build_if_needed() (
  cd "$source"
  [ -d src ] || return 0
  if [ -f dist/shim.cjs ] && [ -z "$(find src schemas package-lock.json esbuild.config.js -newer dist/shim.cjs)" ]; then
    return 0
  fi
  command -v npm >/dev/null || fail 'npm is not on PATH, and store-guard has to be built first.'
  echo 'Building store-guard...'
  npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error >&2 && npm run -s build >&2
)

install() {
  if [ ! -f "$source/shims/store-cli" ] || [ ! -f "$source/package.json" ]; then
    fail "$source is not a clone of store-guard. Clone it, and run ./install.sh there."
  fi
  check_node
  readlink -f / >/dev/null 2>&1 || fail 'the shims need "readlink -f", which macOS has from 12.3 on.'
  for name in store-cli store-guard; do
    if { [ -e "$bin/$name" ] || [ -L "$bin/$name" ]; } && ! is_ours "$bin/$name"; then
      fail "$bin/$name is another program, and was left as it is. Choose another folder with --prefix."
    fi
  done
  build_if_needed || fail 'the build failed; nothing was installed.'
  rm -rf "$lib.new"
  mkdir -p "$bin" "$lib.new" || fail "cannot write to $prefix. Choose another folder with --prefix."
  for part in dist schemas shims package.json install.sh; do cp -R "$source/$part" "$lib.new/"; done
  rm -rf "$lib"
  mv "$lib.new" "$lib"
  for name in store-cli store-guard; do
    rm -f "$bin/.$name.new"
    # A copied shim starts sooner than a symlink. But it looks for the build in ../lib,
    # which is the wrong folder if bin is itself a symlink.
    if [ -L "$bin" ]; then ln -s "$lib/shims/$name" "$bin/.$name.new"; else cp "$lib/shims/$name" "$bin/.$name.new"; fi
    mv -f "$bin/.$name.new" "$bin/$name"
  done
  version=$("$bin/store-guard" --version) || fail "$bin/store-guard was installed, but does not run."
  # Open shells and agents' settings may name the preload's file from an earlier install.
  # "store-guard env" rewrites that file for this version.
  for stub in "${XDG_DATA_HOME:-${HOME-}/.local/share}"/store-guard/preload-*.cjs; do
    if [ -f "$stub" ]; then "$bin/store-guard" env >/dev/null && break; fi
  done
  printf 'Installed store-cli and store-guard %s in %s.\n' "$version" "$bin"
  printf 'To uninstall: %s --uninstall\n' "$(quoted "$lib/install.sh")"
  offer_path
  echo 'Then, in a Forge project, run: store-guard setup --git'
}

uninstall() {
  for shell in bash bashrc zsh fish; do remove_from_rc "$shell"; done
  if [ ! -f "$lib/dist/shim.cjs" ] && ! is_ours "$bin/store-cli"; then
    printf 'store-guard is not installed in %s.\n' "$prefix"
    return 0
  fi
  for name in store-cli store-guard; do
    if is_ours "$bin/$name"; then rm "$bin/$name"; fi
  done
  rm -rf "$lib"
  rmdir "$bin" "$prefix/lib" 2>/dev/null || :
  printf 'Removed store-guard from %s.\n' "$prefix"
  echo "Left in place: each project's history (.guard in its store, and .git/store-guard) and log (.forge/logs),"
  echo 'and the store-guard folders in your cache folder and ~/.local/share. NODE_OPTIONS may still name a file there.'
}

source=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
prefix=${HOME:+$HOME/.local}
# For the installed copy of this script, the default prefix is the one that it is installed in.
case $source in */lib/store-guard) [ -d "$source/src" ] || prefix=${source%lib/store-guard} ;; esac
add_to_shell=false
action=install
while [ $# -gt 0 ]; do
  case $1 in
    --prefix)
      [ $# -gt 1 ] || fail '--prefix needs a folder.'
      prefix=$2
      shift
      ;;
    --prefix=*) prefix=${1#*=} ;;
    --add-to-shell) add_to_shell=true ;;
    --uninstall) action=uninstall ;;
    -h | --help) usage && exit ;;
    *) fail "unknown option $1. See ./install.sh --help." ;;
  esac
  shift
done

case $prefix in
  '' | -*) fail '--prefix needs a folder.' ;;
  *:* | *"$NEWLINE"*) fail 'a folder on PATH cannot have a colon or a line break in its name.' ;;
  \~ | \~/*) prefix=$HOME${prefix#\~} ;;
  /*) ;;
  *) prefix=$PWD/${prefix#./} ;;
esac
prefix=${prefix%/}
bin=$prefix/bin
lib=$prefix/lib/store-guard
if [ "$lib" = "$source" ] && [ -d "$source/src" ]; then fail "$lib is this clone. Choose another folder with --prefix."; fi

if [ "$action" = install ]; then install; else uninstall; fi
