# shellcheck shell=bash
# Completes dsml, dsml-train and dsml-report. Commands and options come from their --help.

_dsml_offer() {
  mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$word")
}

_dsml_offer_paths() {
  compopt -o filenames 2>/dev/null
  _dsml_offer -d
  [[ -z ${1-} ]] || _dsml_offer -f -X "!$1"
}

_dsml() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 command=() help
  COMPREPLY=()
  # Bash splits --output=DIR at the sign.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ ${program##*/} != dsml ]] || ((COMP_CWORD == 1)) || command=("${COMP_WORDS[1]}")
  help=$("$program" "${command[@]}" --help 2>/dev/null) || return

  # Each option's names and the name of its value, as in "-o --output DIR".
  local options option
  options=$(sed -nE 's/^ +(-([^ ]| [^ ])*).*/\1/p' <<<"$help" | tr -d ,)
  while read -r option; do
    [[ " $option" == *" $previous "* && $previous == -* && ${option##* } != -* ]] || continue
    case ${option##* } in
    DIR) _dsml_offer_paths ;;
    FILE*) _dsml_offer_paths '*' ;;
    *) _dsml_offer -W "$(sed -nE "s/^ +$option .*: ([a-z, ]+) or ([a-z]+).*/\1 \2/p" <<<"$help" | tr -d ,)" ;;
    esac
    return
  done <<<"$options"

  if [[ $word == -* ]]; then
    _dsml_offer -W "$(grep -oE -- '--[a-z-]+' <<<"$options --help" | sort -u)"
    return
  fi
  case ${help%%$'\n'*} in
  *COMMAND*) _dsml_offer -W "$(sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p' <<<"$help")" ;;
  *JOB*) _dsml_offer_paths '*.toml' ;;
  *RUN*) _dsml_offer_paths '*.h5' ;;
  *NAME*)
    _dsml_offer -W "$("$program" systems 2>/dev/null | awk '/^[a-z]/ { print $1 }')"
    _dsml_offer_paths '*.so'
    ;;
  esac
}

complete -F _dsml dsml dsml-train dsml-report
