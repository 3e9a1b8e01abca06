#!/bin/sh
# Stands in for the compiler while a project's command runs. It records each call, and marks what
# the call makes with its number, so that an executable tells which calls went into it.
# Capitals between @ signs are replaced when this file is written out.
compiler=@COMPILER@ record=@RECORD@

# A probe must see the compiler as it is.
case "$PWD/ $*" in */CMakeTmp/* | */CMakeScratch/* | */CompilerId* | *conftest*) exec "$compiler" "$@" ;; esac

has_input= links=yes
for word; do
  case $word in
    -M | -MM) LD_PRELOAD= exec "$compiler" "$@" ;;
    -E | -S) exec "$compiler" "$@" ;;
    -c | -r) links= ;;
    -*) ;;
    *) has_input=yes ;;
  esac
done
[ "$has_input" ] || exec "$compiler" "$@"

# What this call reads is known from its record, and need not be watched.
unset LD_PRELOAD
call=$$
set -C
until true 2>/dev/null >"$record/$call"; do
  [ -e "$record/$call" ] || exit 1
  call=$((call + 1))
done
cd -P . && printf '%s\0' "$PWD" "$@" >>"$record/$call"

place=0
for word; do
  case $word in
    # make deletes a source that it has generated on the way to an object.
    *.c) [ "$word" -nt "$record/mark.h" ] && cp -- "$word" "$record/$call.$place" ;;
    # The preprocessor does not see this one.
    *.s)
      printf '.pushsection .faultlab_units\n.asciz "faultlab-unit %s %s"\n.popsection\n' $call "$word" >>"$record/$call.s"
      set -- "$@" "-Wa,$record/$call.s" ;;
  esac
  place=$((place + 1))
done

# Optimization decides which members of an archive are needed, so it is off here too.
set -- "$@" -O0 -U_FORTIFY_SOURCE -fno-lto -Wno-error -include "$record/mark.h" "-DFAULTLAB_CALL=\"$call\"" @FLAGS@
# The build id spells "faultlab-link " and the call's number.
[ "$links" ] && set -- "$@" @LIBS@ -Wl,--no-gc-sections "-Wl,--build-id=0x6661756c746c61622d6c696e6b20$(printf %08x $call)"
exec "$compiler" "$@"
