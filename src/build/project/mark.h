/* Leaves the call's number and the unit's source in a section that every linker and strip keep. */
#ifdef __ASSEMBLER__
.pushsection .faultlab_units
.ascii "faultlab-unit ", FAULTLAB_CALL, " ", __BASE_FILE__, "\0"
.popsection
#else
__asm__(".pushsection .faultlab_units\n.asciz \"faultlab-unit " FAULTLAB_CALL " " __BASE_FILE__ "\"\n.popsection");
#endif
