# Turns --help into a man page. Each usage after the first begins a command's own section.
function escaped(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  while (sub(/`/, "\\fB", text))
    sub(/`/, "\\fR", text)
  return text ~ /^[.']/ ? "\\&" text : text
}

BEGIN {
  printf ".TH %s 1 \"\" \"%s\" \"User Commands\"\n", toupper(name), version
  printf ".SH NAME\n%s \\- %s\n", escaped(name), purpose
}

/^Usage: / {
  print usages++ ? ".SH " toupper($2 " " $3) : ".SH SYNOPSIS"
  print "\\fB" escaped(substr($0, 8)) "\\fR"
  before_text = usages > 1 ? ".PP" : ".SH DESCRIPTION"
  in_usage = 1
  next
}

in_usage && /^ / {
  sub(/^ +/, "")
  print ".br\n\\fB" escaped($0) "\\fR"
  next
}

{ in_usage = 0 }

/^$/ {
  before_text = ".PP"
  next
}

/^[A-Z][A-Za-z ]*:$/ {
  sub(/:$/, "")
  print (usages > 1 ? ".SS " $0 : ".SH " toupper($0))
  before_text = ""
  next
}

/^ / {
  sub(/^ +/, "")
  if (match($0, /  +/)) {
    print ".TP\n\\fB" escaped(substr($0, 1, RSTART - 1)) "\\fR"
    $0 = substr($0, RSTART + RLENGTH)
    before_text = ""
  }
}

{
  if (before_text)
    print before_text
  before_text = ""
  print escaped($0)
}

END {
  print ".SH SEE ALSO"
  split("dsml dsml-report dsml-train", programs, " ")
  for (i = 1; i <= 3; i++)
    if (programs[i] != name)
      print ".BR " escaped(programs[i]) " (1)" (others++ ? "" : ",")
}
