/* Puts the __shared__ variables side by side, so that the simulator can tell them by address. */
SECTIONS {
  .simulated_shared (NOLOAD) : ALIGN(256) {
    HIDDEN(simulated_shared_begin = .);
    *(.noinit .noinit.*)
    . = ALIGN(256);
    HIDDEN(simulated_shared_end = .);
  }
} INSERT AFTER .bss;
