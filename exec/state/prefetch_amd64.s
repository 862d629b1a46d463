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
