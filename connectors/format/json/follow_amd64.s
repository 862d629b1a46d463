//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "vector_amd64.h"
#include "lane_amd64.h"

// Each step along a payload must wait for the one before, but steps of different payloads can overlap. So follow goes
// in rounds, and takes one step in each lane that is left. Like payloads are then at like values at the same time,
// which also makes the branches predictable. To the same end, lanes at a branch are sorted by the group of the value
// that they come to, and go through that group's loop.

// LANE heads the list that is being walked. Those of the groups are in the frame.
#define NEXT    R9  // the list for the next round
#define SORTING R15 // the list of lanes that are likely to be at a branch
#define RESUME  R10 // the group whose loop is running; those below it are yet to run
#define AT      SI  // where the edge's literal starts
#define FLAGS   R14 // a string's marks

// MOVE_TO puts the lane on a list, and goes round the loop with the next one, if there is one.
#define MOVE_TO(list, loop) \
	MOVQ  lane_link(LANE), AX;   \
	MOVQ  list, lane_link(LANE); \
	MOVQ  LANE, list;            \
	MOVQ  AX, LANE;              \
	TESTQ LANE, LANE;            \
	JNE   loop;                  \
	JMP   round

#define STORE_SPAN \
	MOVL edge_offset(EDGE), AX; \
	ADDQ lane_spans(LANE), AX;  \
	MOVL START, span_start(AX); \
	MOVL CURSOR, span_end(AX)

#define CROSS \
	MOVBLZX edge_marks(EDGE), AX; \
	ORL     AX, lane_marks(LANE); \
	MOVQ    edge_next(EDGE), AX;  \
	MOVQ    AX, lane_edge(LANE)

#define MATCH(mismatch) \
	MOVQ      lane_payload(LANE), BASE;   \
	MOVL      lane_at(LANE), START;       \
	MOVQ      lane_edge(LANE), EDGE;      \
	VMOVDQU   (BASE)(START*1), Y0;        \
	VPCMPEQB  edge_literal(EDGE), Y0, Y1; \
	VPMOVMSKB Y1, AX;                     \
	ANDNL     edge_mask(EDGE), AX, AX;    \
	JNE       mismatch;                   \
	ADDL      edge_length(EDGE), START

#define TAKE CMPL CURSOR, lane_end(LANE); JHI drop; MOVL CURSOR, lane_at(LANE); STORE_SPAN; CROSS

#define NEXT_LANE(loop) MOVE_TO(SORTING, loop)

// func follow(lanes []lane) (refused int)
TEXT ·follow(SB), NOSPLIT, $64-32
	PREPARE_SPECIAL
	PREPARE_LANES
	VPXOR   Y0, Y0, Y0
	VMOVDQU Y0, 0(SP)
	VMOVDQU Y0, 32(SP)
	XORL    RESUME, RESUME
	XORL    NEXT, NEXT
	XORL    SORTING, SORTING
	MOVQ    $0, refused+24(FP)
	MOVQ    lanes_base+0(FP), LANE
	MOVQ    lanes_len+8(FP), CX

link:
	DECQ CX
	JLT  round
	MOVQ NEXT, lane_link(LANE)
	MOVQ LANE, NEXT
	ADDQ $lane__size, LANE
	JMP  link

round:
	TESTL RESUME, RESUME
	JEQ   nextRound
	DECL  RESUME
	MOVQ  (SP)(RESUME*8), LANE
	MOVQ  $0, (SP)(RESUME*8)
	TESTQ LANE, LANE
	JNE   resume
	JMP   round

nextRound:
	MOVQ  NEXT, LANE
	XORL  NEXT, NEXT
	TESTQ LANE, LANE
	JNE   step
	MOVQ  SORTING, LANE
	XORL  SORTING, SORTING
	MOVL  $const_groupCount, RESUME
	TESTQ LANE, LANE
	JNE   sort
	VZEROUPPER
	RET
	PCALIGN $64

sort:
	MOVQ    lane_edge(LANE), EDGE
	MOVQ    edge_table(EDGE), EDGE
	TESTQ   EDGE, EDGE
	JEQ     unsorted
	MOVQ    lane_payload(LANE), BASE
	MOVL    lane_at(LANE), AT
	HASH(AT)
	MOVBLZX table_groups(EDGE)(AX*1), CX
	MOVQ    table_edges(EDGE)(AX*8), EDGE
	MOVQ    EDGE, lane_edge(LANE)
	MOVQ    (SP)(CX*8), DX
	MOVQ    LANE, (SP)(CX*8)
	MOVQ    lane_link(LANE), AX
	MOVQ    DX, lane_link(LANE)
	MOVQ    AX, LANE
	TESTQ   LANE, LANE
	JNE     sort
	JMP     round

unsorted:
	MOVE_TO(NEXT, sort)

drop:
	MOVE_TO(NEXT, resume)

#include "values_amd64.h"

	PCALIGN $64

	// This loop takes any edge and any value.
otherValues:
step:
	MOVQ    lane_payload(LANE), BASE
	MOVL    lane_at(LANE), AT
	MOVQ    lane_edge(LANE), EDGE
	VMOVDQU (BASE)(AT*1), Y0

try:
	VPCMPEQB  edge_literal(EDGE), Y0, Y1
	VPMOVMSKB Y1, AX
	ANDNL     edge_mask(EDGE), AX, AX
	JNE       mismatch
	MOVL      edge_length(EDGE), START
	ADDL      AT, START
	CMPB      edge_action(EDGE), $const_takeScalar
	JNE       structure
	CMPB      (BASE)(START*1), $0x22
	JNE       unquoted
	VMOVDQU   1(BASE)(START*1), Y1
	SPECIAL(Y1, Y1)
	VPMOVMSKB Y1, AX
	TZCNTL    AX, AX
	LEAL      1(START)(AX*1), CURSOR
	JCS       longString

stringStops:
	CMPB (BASE)(CURSOR*1), $0x22
	JNE  markedString
	INCL CURSOR

scalarEnds:
	CMPL CURSOR, lane_end(LANE)
	JHI  mismatch
	MOVL CURSOR, lane_at(LANE)

store:
	STORE_SPAN

advance:
	CROSS
	MOVE_TO(NEXT, step)

	// One wide look spares a branch on the length of most strings.
longString:
	CMPL    CURSOR, lane_end(LANE)
	JCC     mismatch
	SPECIAL64(0, AX)
	SPECIAL64(64, CX)
	TZCNTQ  CX, CX
	ADDL    $64, CX
	TZCNTQ  AX, AX
	CMOVLCS CX, AX
	ADDL    AX, CURSOR
	CMPL    AX, $128
	JNE     stringStops
	JMP     longString

unquoted:
	MOVBLZX (BASE)(START*1), AX
	CMPL    AX, $0x39
	JHI     word
	XORL    CURSOR, CURSOR
	CMPL    AX, $0x2d
	SETEQ   CURSOR
	ADDL    START, CURSOR

	// A run of digits that fills the block is left to the locator.
	NOT_DIGITS
	TZCNTL  DX, CX
	JLS     mismatch
	MOVBLZX (BASE)(CURSOR*1), AX
	XORL    $0x30, AX
	MOVL    DX, R11
	ANDL    $2, R11
	ORL     R11, AX
	JEQ     mismatch                 // a leading zero
	ADDL    CX, CURSOR
	MOVBLZX (BASE)(CURSOR*1), AX
	CMPL    AX, $0x2c
	JEQ     scalarEnds
	CMPL    AX, $0x2e
	JNE     exponent
	INCL    CURSOR
	NOT_DIGITS
	TZCNTL  DX, CX
	JLS     mismatch
	ADDL    CX, CURSOR
	MOVBLZX (BASE)(CURSOR*1), AX

exponent:
	ORL     $0x20, AX
	CMPL    AX, $0x65
	JNE     scalarEnds
	INCL    CURSOR
	CMPL    CURSOR, lane_end(LANE)
	JCC     mismatch
	MOVBLZX (BASE)(CURSOR*1), AX
	SUBL    $0x2b, AX
	TESTL   $~2, AX                // neither + nor -
	JNE     power
	INCL    CURSOR

power:
	NOT_DIGITS
	TZCNTL DX, CX
	JLS    mismatch
	ADDL   CX, CURSOR
	JMP    scalarEnds

word:
	LEAL 4(START), CURSOR
	CMPL (BASE)(START*1), $NULL_WORD
	JEQ  scalarEnds
	TRUE_OR_FALSE
	JEQ  scalarEnds

mismatch:
	MOVQ  edge_other(EDGE), EDGE
	TESTQ EDGE, EDGE
	JNE   try
	INCQ  refused+24(FP)
	MOVL  $const_unfollowed, CX

leave:
	MOVQ  lane_spans(LANE), AX
	MOVL  CX, span_start(AX)
	MOVQ  lane_link(LANE), LANE
	TESTQ LANE, LANE
	JNE   step
	JMP   round

markedString:
	XORL FLAGS, FLAGS

	// In this loop bytes outside ASCII are only noted.
block:
	CMPL      CURSOR, lane_end(LANE)
	JCC       mismatch
	VMOVDQU   (BASE)(CURSOR*1), Y1
	VPMOVMSKB Y1, DX
	SPECIAL(Y1, Y1)
	VPMOVMSKB Y1, AX
	ANDNL     AX, DX, AX
	TZCNTL    AX, CX
	ADDL      CX, CURSOR
	BZHIL     CX, DX, DX
	NEGL      DX
	SBBL      DX, DX
	SHLL      $31, DX                 // nonASCII
	ORL       DX, FLAGS
	TESTL     AX, AX
	JEQ       block
	MOVBLZX   (BASE)(CURSOR*1), AX
	CMPL      AX, $0x22
	JNE       escape
	INCL      CURSOR
	CMPL      CURSOR, lane_end(LANE)
	JHI       mismatch
	MOVL      CURSOR, lane_at(LANE)
	ORL       FLAGS, CURSOR
	ORL       FLAGS, lane_marks(LANE)
	JMP       store

escape:
	CMPL    AX, $0x5c
	JNE     mismatch
	ORL     $const_escaped, FLAGS
	LEAQ    ·byteClasses(SB), DX
	MOVBLZX 1(BASE)(CURSOR*1), AX
	ADDL    $2, CURSOR
	TESTB   $const_classEscape, (DX)(AX*1)
	JNE     block
	CMPL    AX, $0x75                      // u
	JNE     mismatch
	MOVBLZX 0(BASE)(CURSOR*1), AX
	MOVBLZX (DX)(AX*1), CX
	MOVBLZX 1(BASE)(CURSOR*1), AX
	ANDB    (DX)(AX*1), CX
	MOVBLZX 2(BASE)(CURSOR*1), AX
	ANDB    (DX)(AX*1), CX
	MOVBLZX 3(BASE)(CURSOR*1), AX
	ANDB    (DX)(AX*1), CX
	ADDL    $4, CURSOR
	TESTB   $const_classHex, CX
	JNE     block
	JMP     mismatch

structure:
	MOVBLZX edge_action(EDGE), CX
	CMPL    CX, $const_branch
	JEQ     hash
	CMPL    CX, $const_accept
	JEQ     finish
	CMPL    START, lane_end(LANE)
	JHI     mismatch
	MOVL    START, CURSOR
	CMPL    CX, $const_takeName
	JEQ     markedString
	CMPL    CX, $const_deadEnd
	JEQ     mismatch
	MOVL    START, lane_at(LANE)
	MOVL    edge_offset(EDGE), AX
	ADDQ    lane_spans(LANE), AX
	CMPL    CX, $const_markStart
	JEQ     opening
	MOVL    START, span_end(AX)
	JMP     advance

opening:
	DECL START
	MOVL START, span_start(AX)
	JMP  advance

finish:
	CMPL    START, lane_end(LANE)
	JNE     mismatch
	MOVBLZX edge_marks(EDGE), CX
	ORL     lane_marks(LANE), CX
	JMP     leave

hash:
	MOVE_TO(SORTING, step)
