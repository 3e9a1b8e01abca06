#n
G
h
$ {
  s/\n$//
  p
}
