# Prints its arguments as quoted words for the shell, with each response file (`@file`) replaced by
# the words in it. The rules are those of GCC's manual, which `ld` and `as` share.

# `via` is the option that hands the word on to another tool, if any.
function put(word, via, depth,    pieces, count, i, tool) {
  if (word ~ /^@./ && depth < 100 && expand(substr(word, 2), via, depth + 1))
    return
  if (via == "" && word ~ /^-W[alp](,.*)?,@/) {
    tool = word ~ /^-Wa/ ? "-Xassembler" : word ~ /^-Wl/ ? "-Xlinker" : "-Xpreprocessor"
    count = split(word, pieces, ",")
    for (i = 2; i <= count; i++)
      put(pieces[i], tool, depth)
    return
  }
  gsub(/'/, "'\"'\"'", word)
  printf "%s '%s' ", via, word
}

# Fails if there is no such file, and then the word stands as it is.
function expand(file, via, depth,    text, line, status, size, i, c, word, in_word, quote) {
  if (file !~ /^\//)
    file = "./" file
  while ((status = (getline line < file)) > 0)
    text = text line "\n"
  close(file)
  size = length(text)
  for (i = 1; i <= size; i++) {
    c = substr(text, i, 1)
    if (quote == "" && index(" \t\n\r\f\v", c)) {
      if (in_word)
        put(word, via, depth)
      word = in_word = ""
      continue
    }
    in_word = 1
    if (c == "\\")
      word = word substr(text, ++i, 1)
    else if (c == quote)
      quote = ""
    else if (quote == "" && (c == "'" || c == "\""))
      quote = c
    else
      word = word c
  }
  if (in_word)
    put(word, via, depth)
  return status == 0
}

BEGIN {
  # The first argument only keeps awk from taking the others for options of its own.
  for (n = 2; n < ARGC; n++)
    put(ARGV[n], "", 0)
}
