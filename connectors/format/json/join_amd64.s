//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "vector_amd64.h"

#define OUT    DI
#define LIMIT  R8  // of OUT, which leaves room for a row of short values
#define LINE   R9  // where the row's line starts
#define PART   BX
#define PARTS  R10 // the end of the parts
#define ROW    R11
#define FROM   SI
#define LENGTH CX
#define LAST   R12 // where the last block of a string starts

// Of a string's blocks so far: the least bytes after the flip of PREPARE_SPECIAL, and the backslashes.
#define LEAST  Y5
#define FOUND  Y6
#define QUOTES Y11 // after that flip

#define CHECK_ROOM LEAQ (OUT)(LENGTH*1), AX; CMPQ AX, LIMIT; JHI done

#define FIRST_BLOCK VMOVDQU Y0, 1(OUT); VPXOR Y0, TWOS, LEAST; VPCMPEQB Y0, BACKSLASHES, FOUND

#define BLOCK(at) \
	VMOVDQU  (FROM)(at*1), Y0;    \
	VMOVDQU  Y0, 1(OUT)(at*1);    \
	VPXOR    Y0, TWOS, Y1;        \
	VPMINUB  Y1, LEAST, LEAST;    \
	VPCMPEQB Y0, BACKSLASHES, Y1; \
	VPOR     Y1, FOUND, FOUND

// BLOCK_OR_LAST moves the block at AX, or the last block if that starts sooner.
#define BLOCK_OR_LAST CMPQ AX, LAST; CMOVQHI LAST, AX; BLOCK(AX)

// ESCAPES gives AX a bit for each place at which some block needs an escape.
#define ESCAPES \
	VPMINUB   LEAST, QUOTES, Y1; \
	VPCMPEQB  LEAST, Y1, Y1;     \
	VPOR      FOUND, Y1, Y1;     \
	VPMOVMSKB Y1, AX

#define NEXT_PART ADDQ $part__size, PART; CMPQ PART, PARTS; JNE part

// func join(dst []byte, parts []part, from, to int, ending uint16) (written, stop int)
TEXT ·join(SB), NOSPLIT, $64-88
	PREPARE_SPECIAL
	SPLAT(0x20, X11, QUOTES)
	MOVQ   dst_base+0(FP), OUT
	MOVQ   dst_len+8(FP), LIMIT
	MOVQ   parts_len+32(FP), PARTS
	IMUL3Q $const_partRoom, PARTS, AX
	ADDQ   OUT, LIMIT
	SUBQ   AX, LIMIT
	IMUL3Q $part__size, PARTS, PARTS
	ADDQ   parts_base+24(FP), PARTS
	MOVQ   from+48(FP), ROW
	JMP    row
	PCALIGN $64

part:
	VMOVDQU part_label(PART), Y0
	VMOVDQU Y0, (OUT)
	ADDQ    part_labelLength(PART), OUT
	MOVQ    part_strings(PART), DX
	TESTQ   DX, DX
	JNE     string
	MOVQ    part_starts(PART), AX
	MOVQ    part_ends(PART), DX
	MOVQ    (AX)(ROW*8), FROM
	MOVQ    (DX)(ROW*8), LENGTH
	SUBQ    FROM, LENGTH
	ADDQ    part_text(PART), FROM
	CMPQ    LENGTH, $32
	JHI     longText
	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (OUT)

copied:
	ADDQ LENGTH, OUT
	NEXT_PART

lineEnds:
	MOVW ending+64(FP), AX
	MOVW AX, (OUT)
	ADDQ $2, OUT
	INCQ ROW

row:
	MOVQ OUT, LINE
	MOVQ parts_base+24(FP), PART
	CMPQ OUT, LIMIT
	JHI  done
	CMPQ ROW, to+56(FP)
	JNE  part

done:
	SUBQ dst_base+0(FP), LINE
	MOVQ LINE, written+72(FP)
	MOVQ ROW, stop+80(FP)
	VZEROUPPER
	RET

longText:
	CHECK_ROOM
	XORL AX, AX

text:
	VMOVDQU (FROM)(AX*1), Y0
	VMOVDQU Y0, (OUT)(AX*1)
	ADDQ    $32, AX
	CMPQ    AX, LENGTH
	JCS     text
	JMP     copied

nullable:
	MOVQ part_nulls(PART), AX
	CMPB (AX)(ROW*1), $0
	JEQ  notNull
	MOVL $0x6c6c756e, (OUT)   // null
	MOVL $4, LENGTH
	JMP  copied

string:
	CMPQ ROW, part_nulls+8(PART)
	JCS  nullable

notNull:
	LEAQ  (ROW)(ROW*1), AX
	MOVQ  (DX)(AX*8), FROM
	MOVQ  8(DX)(AX*8), LENGTH
	CMPQ  LENGTH, $32
	JHI   long
	TESTL LENGTH, LENGTH
	JEQ   quote

	// It is safe to read past the end of a string, but not into the next page.
	MOVL    FROM, AX
	ANDL    $4095, AX
	CMPL    AX, $(4096-32)
	JHI     nearPageEnd
	VMOVDQU (FROM), Y0

short:
	FIRST_BLOCK
	ESCAPES
	BZHIL LENGTH, AX, AX
	JNE   done

quote:
	MOVB $0x22, (OUT)
	MOVB $0x22, 1(OUT)(LENGTH*1)
	LEAQ 2(OUT)(LENGTH*1), OUT
	NEXT_PART
	JMP  lineEnds

nearPageEnd:
	VMOVDQU -32(FROM)(LENGTH*1), Y0
	VMOVDQU Y0, (SP)
	MOVQ    SP, AX
	SUBQ    LENGTH, AX
	VMOVDQU 32(AX), Y0
	JMP     short

long:
	CHECK_ROOM
	LEAQ    -32(LENGTH), LAST
	VMOVDQU (FROM), Y0
	FIRST_BLOCK
	BLOCK(LAST)
	MOVL    $32, AX

	// Blocks may overlap, which spares a branch on the length of most strings.
blocks:
	BLOCK_OR_LAST
	ADDQ  $32, AX
	BLOCK_OR_LAST
	ADDQ  $32, AX
	CMPQ  AX, LAST
	JCS   blocks
	ESCAPES
	TESTL AX, AX
	JEQ   quote
	JMP   done
