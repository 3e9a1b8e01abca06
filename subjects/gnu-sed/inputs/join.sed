: more
$! {
  N
  b more
}
s/\n/, /g  # one line
