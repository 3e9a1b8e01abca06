/* Gathers gcov's counters on pages of their own, for the runtime to share. They lie below the
   subject's variables, where an overrun array cannot reach them. */
SECTIONS {
  .faultlab : ALIGN(CONSTANT(MAXPAGESIZE)) {
    __faultlab_shared = .;
    . += 512;
    KEEP(*(.bss.__gcov0.*))
    __faultlab_counters_end = .;
    /* Room for the seal, which shows whether a test has written over them. */
    . += 8;
    . = ALIGN(CONSTANT(MAXPAGESIZE));
    __faultlab_shared_end = .;
    /* Nor should it find anything of ours where a plain build has the C library's. */
    *(.data*.__gcov_.* .data*..LPBX*)
    *runtime.o(.data* .bss*)
    *libgcov.a:*(.data .bss)
    *libgcc_eh.a:*(.data .bss)
  }
} INSERT BEFORE .data;
