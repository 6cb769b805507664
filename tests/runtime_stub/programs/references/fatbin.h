/* The fatbin of the PTX that the program's `embeds` line names. */
#pragma once

__asm__(".section .nv_fatbin, \"a\"\n.balign 8\nfatbin: .incbin \"" FATBIN "\"\n.text");
extern const char fatbin[];
