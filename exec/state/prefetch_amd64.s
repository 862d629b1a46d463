//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func prefetchSlots(slots, hashes []uint64, shift uint)
TEXT ·prefetchSlots(SB), NOSPLIT, $0-56
	MOVQ  slots_base+0(FP), DI
	MOVQ  hashes_base+24(FP), SI
	MOVQ  hashes_len+32(FP), DX
	MOVQ  shift+48(FP), CX
	TESTQ DX, DX
	JZ    done

next:
	MOVQ       (SI), AX
	SHRQ       CX, AX
	PREFETCHT0 (DI)(AX*8)
	PREFETCHT0 16(DI)(AX*8)
	ADDQ       $8, SI
	DECQ       DX
	JNZ        next

done:
	RET

// func Prefetch(b []byte)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVQ    b_base+0(FP), SI
	MOVQ    b_len+8(FP), DX
	MOVQ    $768, AX
	CMPQ    DX, AX
	CMOVQHI AX, DX
	ADDQ    SI, DX
	ANDQ    $-64, SI

next:
	PREFETCHT0 (SI)
	ADDQ       $64, SI
	CMPQ       SI, DX
	JB         next
	RET

// func prefetchKeys(pages [][]uint64, ids []int32, width int)
TEXT ·prefetchKeys(SB), NOSPLIT, $0-56
	MOVQ  pages_base+0(FP), DI
	MOVQ  ids_base+24(FP), SI
	MOVQ  ids_len+32(FP), DX
	MOVQ  width+48(FP), CX
	SHLQ  $3, CX
	XORL  R8, R8
	TESTQ DX, DX
	JZ    done

next:
	MOVL       (SI), AX
	TESTL      AX, AX
	CMOVLMI    R8, AX
	MOVL       AX, BX
	SHRL       $const_pageBits, BX
	LEAQ       (BX)(BX*2), BX
	ANDL       $(const_pageKeys-1), AX
	IMULQ      CX, AX
	ADDQ       (DI)(BX*8), AX
	PREFETCHT0 (AX)
	PREFETCHT0 -1(AX)(CX*1)
	ADDQ       $4, SI
	DECQ       DX
	JNZ        next

done:
	RET

// func prefetchElements(array unsafe.Pointer, size uintptr, indices []int32)
TEXT ·prefetchElements(SB), NOSPLIT, $0-40
	MOVQ  array+0(FP), DI
	MOVQ  size+8(FP), CX
	MOVQ  indices_base+16(FP), SI
	MOVQ  indices_len+24(FP), DX
	LEAQ  -1(DI)(CX*1), BX
	TESTQ DX, DX
	JZ    done

next:
	MOVLQSX    (SI), AX
	IMULQ      CX, AX
	PREFETCHT0 (DI)(AX*1)
	PREFETCHT0 (BX)(AX*1)
	ADDQ       $4, SI
	DECQ       DX
	JNZ        next

done:
	RET
