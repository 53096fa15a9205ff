#compdef dsml dsml-train dsml-report
# Commands and options come from the programs' --help.

local program=${~words[1]} line
local -a command choices
[[ ${program:t} == dsml ]] && ((CURRENT > 2)) && command=($words[2])
local -a help=("${(@f)$($program $command --help 2>/dev/null)}")

if [[ $PREFIX == --*=* ]]; then
  compset -P "*=" && _files
elif [[ $PREFIX == -* ]]; then
  for line in $help; do
    [[ $line =~ '^ +(-., )?(--[a-z-]+)( [^ ]+)?  +(.*)' ]] && choices+=("$match[2]:$match[4]")
  done
  _describe -o option choices
elif [[ $help[1] == *COMMAND* ]]; then
  for line in $help; do
    [[ $line =~ '^  ([a-z-]+)  +(.*)' ]] && choices+=("$match[1]:$match[2]")
  done
  _describe command choices
elif [[ $help[1] == *JOB* && $words[CURRENT-1] != -* ]]; then
  _files -g '*.toml'
else
  _files
fi
