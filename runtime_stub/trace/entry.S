/* A thunk for each of CUDA's names, and spare ones for functions that are handed out by address.
 * Each passes its number and the caller's arguments to `dispatch`. x86-64, System V. */
    .text
    .set number, 0

/* Exactly 16 bytes, so the jump is spelt out in its long form. */
    .macro thunk
    endbr64
    mov $number, %r11d
    .byte 0xe9
    .long enter - . - 4
    int3
    .set number, number + 1
    .endm

    .macro export name
    .globl \name
    .type \name, @function
\name:
    thunk
    .endm

    .balign 16
    .globl thunks
    .hidden thunks
thunks:
#include "exports.inc"
    .rept SPARE_THUNKS
    thunk
    .endr

enter:
    .cfi_startproc
    sub $72, %rsp
    .cfi_adjust_cfa_offset 72
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    movq %xmm0, 48(%rsp)
    movq %xmm1, 56(%rsp)
    mov %rsp, %rdi
    mov %r11d, %esi
    call dispatch
    add $72, %rsp
    .cfi_adjust_cfa_offset -72
    ret
    .cfi_endproc

/* The C library's dlsym goes by its return address, so other look-ups must reach it by a jump. */
    .globl dlsym
    .type dlsym, @function
dlsym:
    .cfi_startproc
    endbr64
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    call choose_dlsym
    mov 0(%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp *%rax
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
