//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "vector_amd64.h"

#define OUT    DI
#define LIMIT  R8  // of OUT, which leaves room for a block and the punctuation
#define LINE   R9  // where the row's line starts
#define PART   BX
#define PARTS  R10 // the end of the parts
#define ROW    R11
#define FROM   SI
#define LENGTH CX
#define LAST   R12 // where the last block of a string starts
#define FOUND  Y6  // the bytes of a long string that need escapes

// COPY_BLOCKS moves whole blocks, and so up to one block too much.
#define COPY_BLOCKS(loop) \
	XORL    AX, AX;            \
loop:                          \
	VMOVDQU (FROM)(AX*1), Y0; \
	VMOVDQU Y0, (OUT)(AX*1);   \
	ADDQ    $32, AX;           \
	CMPQ    AX, LENGTH;        \
	JCS     loop;              \
	ADDQ    LENGTH, OUT

#define CHECK_ROOM LEAQ (OUT)(LENGTH*1), AX; CMPQ AX, LIMIT; JHI done

// COPY_CHECKED moves a block of a string, from AX bytes in or else its last, and notes what needs an escape.
#define COPY_CHECKED \
	CMPQ    AX, LAST;          \
	CMOVQHI LAST, AX;          \
	VMOVDQU (FROM)(AX*1), Y0; \
	VMOVDQU Y0, 1(OUT)(AX*1);  \
	SPECIAL(Y0, Y1);           \
	VPANDN  Y1, Y0, Y1;        \
	VPOR    Y1, FOUND, FOUND;  \
	ADDQ    $32, AX

// func join(dst []byte, parts []part, from, to int) (written, stop int)
TEXT ·join(SB), NOSPLIT, $64-80
	PREPARE_SPECIAL
	MOVQ   dst_base+0(FP), OUT
	MOVQ   dst_len+8(FP), LIMIT
	LEAQ   -(2*const_blockSize)(OUT)(LIMIT*1), LIMIT
	MOVQ   parts_len+32(FP), PARTS
	IMUL3Q $part__size, PARTS, PARTS
	ADDQ   parts_base+24(FP), PARTS
	MOVQ   from+48(FP), ROW

row:
	MOVQ OUT, LINE
	CMPQ ROW, to+56(FP)
	JEQ  done
	MOVQ parts_base+24(FP), PART
	PCALIGN $64

part:
	MOVQ  part_label(PART), FROM
	MOVQ  part_label+8(PART), LENGTH
	CHECK_ROOM
	COPY_BLOCKS(label)
	MOVQ  part_strings(PART), DX
	TESTQ DX, DX
	JNE   string
	MOVQ  part_ends(PART), DX
	MOVQ  (DX)(ROW*8), FROM
	MOVQ  8(DX)(ROW*8), LENGTH
	SUBQ  FROM, LENGTH
	ADDQ  part_text(PART), FROM
	CHECK_ROOM
	COPY_BLOCKS(text)

next:
	ADDQ $part__size, PART
	CMPQ PART, PARTS
	JNE  part
	MOVW $0x0a7d, (OUT)    // }\n
	ADDQ $2, OUT
	INCQ ROW
	JMP  row

string:
	CMPQ ROW, part_nulls+8(PART)
	JCC  notNull
	MOVQ part_nulls(PART), AX
	CMPB (AX)(ROW*1), $0
	JEQ  notNull
	MOVL $0x6c6c756e, (OUT)      // null
	ADDQ $4, OUT
	JMP  next

notNull:
	LEAQ  (ROW)(ROW*1), AX
	MOVQ  (DX)(AX*8), FROM
	MOVQ  8(DX)(AX*8), LENGTH
	CHECK_ROOM
	CMPQ  LENGTH, $32
	JHI   long
	TESTL LENGTH, LENGTH
	JEQ   quote

	// It is safe to read past the end of a string, but not into the next page.
	MOVL      FROM, AX
	ANDL      $4095, AX
	CMPL      AX, $(4096-32)
	JHI       nearPageEnd
	VMOVDQU   (FROM), Y0

short:
	VMOVDQU   Y0, 1(OUT)
	SPECIAL(Y0, Y1)
	VPANDN    Y1, Y0, Y1
	VPMOVMSKB Y1, AX
	BZHIL     LENGTH, AX, AX
	JNE       done

quote:
	MOVB $0x22, (OUT)
	MOVB $0x22, 1(OUT)(LENGTH*1)
	LEAQ 2(OUT)(LENGTH*1), OUT
	JMP  next

nearPageEnd:
	VMOVDQU -32(FROM)(LENGTH*1), Y0
	VMOVDQU Y0, (SP)
	MOVQ    SP, AX
	SUBQ    LENGTH, AX
	VMOVDQU 32(AX), Y0
	JMP     short

long:
	LEAQ  -32(LENGTH), LAST
	VPXOR FOUND, FOUND, FOUND
	XORL  AX, AX

	// Four blocks at a time, which may overlap, spare a branch on the length of most strings.
blocks:
	COPY_CHECKED
	COPY_CHECKED
	COPY_CHECKED
	COPY_CHECKED
	CMPQ      AX, LENGTH
	JCS       blocks
	VPMOVMSKB FOUND, AX
	TESTL     AX, AX
	JEQ       quote

done:
	SUBQ dst_base+0(FP), LINE
	MOVQ LINE, written+64(FP)
	MOVQ ROW, stop+72(FP)
	VZEROUPPER
	RET
