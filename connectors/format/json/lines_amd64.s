//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "vector_amd64.h"

#define DATA    SI
#define LAST    DX // where the last whole block starts
#define ENDS    DI
#define FOUND   BX
#define SCANNED CX
#define WANTED  R9
#define FEEDS   Y8

// func findLineEnds(data []byte, ends *[maxLineEnds]int, wanted int) (found, scanned int)
TEXT ·findLineEnds(SB), NOSPLIT, $0-56
	SPLAT(0x0a, X8, FEEDS)
	MOVQ data_base+0(FP), DATA
	MOVQ data_len+8(FP), LAST
	MOVQ ends+24(FP), ENDS
	MOVQ wanted+32(FP), WANTED
	XORL FOUND, FOUND
	XORL SCANNED, SCANNED
	SUBQ $const_lineBlock, LAST
	JLT  done
	PCALIGN $64

block:
	VPCMPEQB  (DATA)(SCANNED*1), FEEDS, Y0
	VPCMPEQB  32(DATA)(SCANNED*1), FEEDS, Y1
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, R8
	SHLQ      $32, R8
	ORQ       R8, AX

	// Whether a block has a line feed cannot be predicted, so a place is always stored, and counted if it is real.
feed:
	TZCNTQ AX, R8
	ADDQ   SCANNED, R8
	MOVQ   R8, (ENDS)(FOUND*8)
	BLSRQ  AX, AX
	JNE    another
	SBBQ   $-1, FOUND
	ADDQ   $const_lineBlock, SCANNED
	CMPQ   FOUND, WANTED
	JGE    done
	CMPQ   SCANNED, LAST
	JLE    block

done:
	MOVQ FOUND, found+40(FP)
	MOVQ SCANNED, scanned+48(FP)
	VZEROUPPER
	RET

another:
	INCQ FOUND
	JMP  feed
