1i\
  top\
\tsecond
$a\
bottom
2,3c\
gone
