#!/bin/sh
# Stands in for the compiler while a project's command runs. It records each call, and marks what
# the call makes with its number, so that an executable tells which calls went into it.
# Capitals between @ signs are replaced when this file is written out.
compiler=@COMPILER@ record=@RECORD@ tools=@TOOLS@

# The compiler may be a wrapper that looks for the real one on PATH, and must not find us there.
case $PATH in *"$tools":*)
  before=${PATH%%"$tools":*}
  PATH=${PATH#*"$tools":}${before:+:${before%:}} ;;
esac

# A probe must see the compiler as it is.
case "$PWD/ $*" in */CMakeTmp/* | */CMakeScratch/* | */CompilerId* | *conftest*) exec "$compiler" "$@" ;; esac

# Records the call, or fails if it makes no object and no executable.
note() {
  has_input= links=yes assembly= previous= coverage=--coverage keeper=$record/keeper.o soname= output=a.out
  libraries='-Wl,-rpath,$ORIGIN/../lib'
  for word; do
    case $previous in -Xlinker | -Xassembler | -Xpreprocessor | --for-linker | --for-assembler)
      previous=
      continue ;;
    esac
    case $word in
      -M | -MM | --dependencies | --user-dependencies) : <"$record/compiling"; return 1 ;;
      -E | -S | --preprocess | --assemble) return 1 ;;
      -c | --compile) links= ;;
      # The last link brings in libgcov, and must be the only one that does.
      -r) links= coverage= ;;
      -shared | --shared) keeper= soname=yes ;;
      -nostdlib | -nostartfiles | -nodefaultlibs) keeper= ;;
      -static | -static-pie) libraries= ;;
      -o?*) output=${word#-o} ;;
      [!-]*) has_input=yes ;;
    esac
    [ "$previous" = -o ] && output=$word
    previous=$word
  done
  [ "$has_input" ] || return 1

  # What this call reads is known from its record, and this tells the tracer so.
  : <"$record/compiling"
  call=$$
  set -C
  until true 2>/dev/null >"$record/$call"; do
    [ -e "$record/$call" ] || exit 1
    call=$((call + 1))
  done
  cd -P . && printf '%s\0' "$PWD" "${0##*/}" "$@" >>"$record/$call"

  place=0
  for word; do
    case $word in
      -*) ;;
      # make deletes a source that it has generated on the way to an object.
      *.c) [ "$word" -nt "$record/mark.h" ] && cp -- "$word" "$record/$call.$place" ;;
      # The preprocessor does not see this one.
      *.s)
        printf '.pushsection .faultlab_units\n.asciz "faultlab-unit %s %s"\n.popsection\n' $call "$word" >>"$record/$call.s"
        assembly=-Wa,$record/$call.s ;;
    esac
    place=$((place + 1))
  done
}

# Response files are read now, as Ninja deletes them after the call.
case " $*" in
  *[\ ,]@*) words=$(LC_ALL=C awk -f "$record/expand.awk" words "$@") || exit; eval "note $words" ;;
  *) note "$@" ;;
esac || exec "$compiler" "$@"

# Optimization decides which members of an archive are needed, so it is off here too.
set -- @FIRST@ "$@" ${assembly:+"$assembly"} -O0 $coverage -U_FORTIFY_SOURCE -fno-lto -Wno-error \
  -include "$record/mark.h" "-DFAULTLAB_CALL=\"$call\"" @FLAGS@
# The reference engine runs what is linked here in another folder, with the libraries beside it in
# ../lib. So a library must be known by its name, and not by its path.
[ "$links" ] && set -- ${soname:+"-Wl,-soname,${output##*/}"} "$@" ${keeper:+-x none "$keeper"} $libraries
# The build id spells "faultlab-link " and the call's number.
[ "$links" ] && set -- "$@" -Wl,--no-gc-sections @LIBS@ "-Wl,--build-id=0x6661756c746c61622d6c696e6b20$(printf %08x $call)"
exec "$compiler" "$@"
