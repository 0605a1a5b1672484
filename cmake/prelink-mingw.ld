/* Joins the core and its imports from system DLLs into one COFF object, which needs no library of its own. */
SECTIONS {
  .text 0 : { *(.text .text$* .text.*) }
  .data 0 : { *(.data .data$*) }
  .rdata 0 : { *(.rdata .rdata$*) }
  /* ld would sort a section named .pdata, and leave its relocations where they were. The final link drops the suffix. */
  .pdata$core 0 : { *(.pdata .pdata$*) }
  .xdata 0 : { *(.xdata .xdata$*) }
  .bss 0 : { *(.bss .bss$*) }
  /* An import library names its members so that, sorted, they make a table with a head and an end. */
  .idata$2 0 : { SORT(*)(.idata$2) }
  .idata$4 0 : { SORT(*)(.idata$4) }
  .idata$5 0 : { SORT(*)(.idata$5) }
  .idata$6 0 : { SORT(*)(.idata$6) }
  .idata$7 0 : { SORT(*)(.idata$7) }
  /DISCARD/ : { *(.llvmbc .llvmcmd .drectve .debug_*) }
}
