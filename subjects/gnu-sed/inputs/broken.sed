p

2 {
  s/a/b
}
