//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define OUT     DI
#define PAYLOAD R8
#define SPANS   R9
#define MEMBER  BX
#define MEMBERS R10 // their end
#define FROM    SI
#define LENGTH  CX

// func reorder(dst, payload []byte, spans []span, members []placed) (written int)
TEXT ·reorder(SB), NOSPLIT, $0-104
	MOVQ   dst_base+0(FP), OUT
	MOVQ   payload_base+24(FP), PAYLOAD
	MOVQ   spans_base+48(FP), SPANS
	MOVQ   members_base+72(FP), MEMBER
	MOVQ   members_len+80(FP), MEMBERS
	IMUL3Q $placed__size, MEMBERS, MEMBERS
	ADDQ   MEMBER, MEMBERS
	PCALIGN $32

member:
	VMOVDQU placed_label(MEMBER), Y0
	VMOVDQU Y0, (OUT)
	ADDQ    placed_labelLength(MEMBER), OUT
	MOVQ    placed_slot(MEMBER), AX
	MOVL    span_start(SPANS)(AX*8), FROM
	MOVL    span_end(SPANS)(AX*8), LENGTH
	ANDL    $const_maxPayload, LENGTH
	JEQ     missing
	SUBL    FROM, LENGTH
	ADDQ    PAYLOAD, FROM
	XORL    AX, AX

blocks:
	VMOVDQU (FROM)(AX*1), Y0
	VMOVDQU 32(FROM)(AX*1), Y1
	VMOVDQU Y0, (OUT)(AX*1)
	VMOVDQU Y1, 32(OUT)(AX*1)
	ADDL    $64, AX
	CMPL    AX, LENGTH
	JCS     blocks

copied:
	ADDQ LENGTH, OUT
	ADDQ $placed__size, MEMBER
	CMPQ MEMBER, MEMBERS
	JNE  member
	MOVB $0x7d, (OUT)
	INCQ OUT
	SUBQ dst_base+0(FP), OUT
	MOVQ OUT, written+96(FP)
	VZEROUPPER
	RET

missing:
	MOVL $0x6c6c756e, (OUT) // null
	MOVL $4, LENGTH
	JMP  copied
