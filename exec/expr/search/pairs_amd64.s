//go:build !purego

#include "textflag.h"

// SPREAD fills a register with the byte in AX.
#define SPREAD(X) \
	IMULL  $0x01010101, AX; \
	MOVD   AX, X;           \
	PSHUFD $0, X, X

// TEST16 adds to DX the 16 places from an offset on. Near the end it tests the last 16 again, and so needs no branch.
#define TEST16(offset) \
	MOVQ     $offset, CX;    \
	CMPQ     CX, BX;         \
	CMOVQGT  BX, CX;         \
	MOVOU    (SI)(CX*1), X2; \
	MOVOU    (DI)(CX*1), X3; \
	PCMPEQB  X0, X2;         \
	PCMPEQB  X1, X3;         \
	PAND     X3, X2;         \
	PMOVMSKB X2, AX;         \
	SHLQ     CX, AX;         \
	ORQ      AX, DX

// func pairs(s string, first, last byte, gap int) uint64
TEXT ·pairs(SB), NOSPLIT, $0-40
	MOVQ    s_base+0(FP), SI
	MOVQ    s_len+8(FP), BX
	MOVQ    gap+24(FP), DI
	SUBQ    DI, BX
	SUBQ    $16, BX          // the offset of the last 16 places
	ADDQ    SI, DI
	MOVBLZX first+16(FP), AX
	SPREAD(X0)
	MOVBLZX last+17(FP), AX
	SPREAD(X1)
	XORL    DX, DX
	TEST16(0)
	TEST16(16)
	TEST16(32)
	TEST16(48)
	MOVQ    DX, ret+32(FP)
	RET

// func firstPlaces(places []uint64, texts []string, wanted byte)
TEXT ·firstPlaces(SB), NOSPLIT, $0-49
	MOVQ         places_base+0(FP), DI
	MOVQ         texts_base+24(FP), SI
	MOVQ         texts_len+32(FP), R8
	MOVBLZX      wanted+48(FP), R9
	VMOVD        R9, X0
	VPBROADCASTB X0, Y0
	MOVL         $64, R10
	JMP          next

text:
	MOVQ    (SI), BX
	MOVQ    8(SI), CX
	CMPQ    CX, R10
	CMOVQHI R10, CX
	XORL    AX, AX
	TESTL   CX, CX
	JEQ     store

	// It is safe to read past the end of a text, but not into the next page.
	MOVL      BX, DX
	ANDL      $4095, DX
	CMPL      DX, $(4096-64)
	JHI       nearPageEnd
	VPCMPEQB  (BX), Y0, Y1
	VPCMPEQB  32(BX), Y0, Y2
	VPMOVMSKB Y1, AX
	VPMOVMSKB Y2, DX
	SHLQ      $32, DX
	ORQ       DX, AX
	BZHIQ     CX, AX, AX

store:
	MOVQ AX, (DI)
	ADDQ $8, DI
	ADDQ $16, SI

next:
	DECQ R8
	JGE  text
	VZEROUPPER
	RET

nearPageEnd:
	XORL  DX, DX
	CMPB  R9, -1(BX)(CX*1)
	SETEQ DX
	LEAQ  (DX)(AX*2), AX
	DECL  CX
	JNE   nearPageEnd
	JMP   store
