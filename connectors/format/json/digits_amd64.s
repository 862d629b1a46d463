//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define OUT      DI
#define LEFT     CX // how many values
#define PAYLOAD  SI
#define SPAN     BX
#define STRIDE   R8
#define SPELLING R9
#define ALIGN    R10

#define ZEROS Y8
#define BAD   Y9

#define START \
	MOVQ           out_base+0(FP), OUT;               \
	MOVQ           out_len+8(FP), LEFT;               \
	MOVQ           from+24(FP), AX;                   \
	MOVQ           values_payloads(AX), PAYLOAD;      \
	MOVQ           values_spans(AX), SPAN;            \
	MOVQ           values_width(AX), STRIDE;          \
	SHLQ           $3, STRIDE;                        \
	MOVQ           s+32(FP), SPELLING;                \
	MOVL           $0x30, AX;                         \
	VMOVD          AX, X8;                            \
	VPBROADCASTB   X8, ZEROS;                         \
	VMOVDQU        spelling_least(SPELLING), Y10;     \
	VMOVDQU        spelling_spread(SPELLING), Y11;    \
	VBROADCASTI128 spelling_order(SPELLING), Y12;     \
	VBROADCASTI128 spelling_fours(SPELLING), Y13;     \
	VPBROADCASTQ   spelling_eights(SPELLING), Y14;    \
	VPBROADCASTQ   spelling_sixteens(SPELLING), Y15;  \
	MOVL           $0x010a, AX;                       \
	VMOVD          AX, X7;                            \
	VPBROADCASTW   X7, Y7

// SUM turns the digits of the first and third values, in Y0, and of the others, in Y1, into four numbers in Y0.
#define SUM \
	VPSHUFB    Y12, Y0, Y0; \
	VPSHUFB    Y12, Y1, Y1; \
	VPMADDUBSW Y7, Y0, Y0;  \
	VPMADDUBSW Y7, Y1, Y1;  \
	VPMADDWD   Y13, Y0, Y0; \
	VPMADDWD   Y13, Y1, Y1; \
	VPACKUSDW  Y1, Y0, Y0;  \
	VPMADDWD   Y14, Y0, Y0; \
	VPSRLQ     $32, Y0, Y1; \
	VPMULUDQ   Y15, Y0, Y0; \
	VPADDQ     Y1, Y0, Y0

#define STORE(loop) \
	VPTEST  BAD, BAD;      \
	JNE     done;          \
	VMOVDQU Y0, (OUT);     \
	ADDQ    $32, OUT;      \
	ADDQ    $96, PAYLOAD;  \
	SUBQ    $4, LEFT;      \
loop:                      \
	CMPQ    LEFT, $4

#define FINISH \
	NEGQ LEFT;                \
	ADDQ out_len+8(FP), LEFT; \
	MOVQ LEFT, count+40(FP);  \
	VZEROUPPER;               \
	RET

// NUMBER points AX at a value of one to sixteen bytes, and leaves one less than that in DX.
#define NUMBER(i) \
	MOVL span_start(SPAN), AX; \
	MOVL span_end(SPAN), DX;   \
	ADDQ STRIDE, SPAN;         \
	STC;                       \
	SBBL AX, DX;               \
	CMPL DX, $15;              \
	JHI  done;                 \
	ADDQ (i*24)(PAYLOAD), AX

// Sixteen bytes from DX on are the shuffle that moves DX+1 bytes to the end of a block, with zeros before them.
DATA alignments<>+0(SB)/8, $0x8080808080808080
DATA alignments<>+8(SB)/8, $0x0080808080808080
DATA alignments<>+16(SB)/8, $0x0807060504030201
DATA alignments<>+24(SB)/8, $0x000f0e0d0c0b0a09
GLOBL alignments<>(SB), RODATA|NOPTR, $32

// func readNumbers(out []int64, from *values, s *spelling) (count int)
TEXT ·readNumbers(SB), 0, $0-48
	START
	LEAQ alignments<>(SB), ALIGN
	JMP  more
	PCALIGN $64

four:
	NUMBER(0)
	VMOVDQU     (AX), X0
	VMOVDQU     (ALIGN)(DX*1), X2
	NUMBER(1)
	VMOVDQU     (AX), X1
	VMOVDQU     (ALIGN)(DX*1), X3
	NUMBER(2)
	VINSERTI128 $1, (AX), Y0, Y0
	VINSERTI128 $1, (ALIGN)(DX*1), Y2, Y2
	NUMBER(3)
	VINSERTI128 $1, (AX), Y1, Y1
	VINSERTI128 $1, (ALIGN)(DX*1), Y3, Y3
	VPSUBB      ZEROS, Y0, Y0
	VPSUBB      ZEROS, Y1, Y1
	VPSHUFB     Y2, Y0, Y0
	VPSHUFB     Y3, Y1, Y1
	VPSUBB      Y10, Y0, Y0
	VPSUBB      Y10, Y1, Y1
	VPMAXUB     Y0, Y1, BAD
	VPSUBUSB    Y11, BAD, BAD
	SUM
	STORE(more)
	JGE         four

done:
	FINISH

// TIME points AX at a value, and notes in BAD how far its bytes are from the least that they may be.
// A value that is missing has no end.
#define TIME(i) \
	CMPL    span_end(SPAN), $0;   \
	JEQ     done;                 \
	MOVL    span_start(SPAN), AX; \
	ADDQ    STRIDE, SPAN;         \
	ADDQ    (i*24)(PAYLOAD), AX;  \
	VMOVDQU (AX), Y2;             \
	VPSUBB  Y10, Y2, Y2;          \
	VPMAXUB Y2, BAD, BAD

// func readTimes(out []int64, from *values, s *spelling) (count int)
TEXT ·readTimes(SB), 0, $0-48
	START
	VPBROADCASTQ spelling_day(SPELLING), Y6
	MOVQ         $(24*60*60*1000000-1), AX
	VMOVQ        AX, X5
	VPBROADCASTQ X5, Y5
	VPXOR        BAD, BAD, BAD
	JMP          more
	PCALIGN      $64

four:
	TIME(0)
	VMOVDQU     const_clockStart(AX), X0
	TIME(1)
	VMOVDQU     const_clockStart(AX), X1
	TIME(2)
	VINSERTI128 $1, const_clockStart(AX), Y0, Y0
	TIME(3)
	VINSERTI128 $1, const_clockStart(AX), Y1, Y1
	VPSUBUSB    Y11, BAD, BAD
	VPSUBB      ZEROS, Y0, Y0
	VPSUBB      ZEROS, Y1, Y1
	SUM
	VPCMPGTQ    Y5, Y0, Y1
	VPOR        Y1, BAD, BAD
	VPADDQ      Y6, Y0, Y0
	STORE(more)
	JGE         four

done:
	FINISH
