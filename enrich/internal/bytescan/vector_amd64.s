#include "textflag.h"

// VPSHUFB looks 32 bytes up at once in a table of 16, by their low nibble. It
// gives 0 for a byte whose top bit is set.

// FILL repeats a constant of eight bytes through a register.
#define FILL(value, x, y) \
	MOVQ         $value, AX \
	VMOVQ        AX, x      \
	VPBROADCASTQ x, y

// NONZERO sets a bit of result for each byte of y that is not 0.
#define NONZERO(y, zero, result) \
	VPCMPEQB  zero, y, y \
	VPMOVMSKB y, result  \
	NOTL      result

// HIGH_BIT gives 1<<h for each byte whose high nibble is h.
#define HIGH_BIT(text, y) \
	VPSRLW  $4, text, y \
	VPAND   Y12, y, y   \
	VPSHUFB y, Y13, y

// SET stores one set's marks for the text in Y0 and Y1.
#define SET(table, offset) \
	VPSHUFB Y0, table, Y4 \
	VPSHUFB Y1, table, Y5 \
	VPAND   Y2, Y4, Y4    \
	VPAND   Y3, Y5, Y5    \
	NONZERO(Y4, Y14, AX)  \
	NONZERO(Y5, Y14, BX)  \
	SHLQ    $32, BX       \
	ORQ     BX, AX        \
	MOVQ    AX, offset(DI)

// func markSets(nibbles *[4][16]uint8, text *byte, dst *Block, blocks int)
TEXT ·markSets(SB), NOSPLIT, $0-32
	MOVQ           nibbles+0(FP), DX
	MOVQ           text+8(FP), SI
	MOVQ           dst+16(FP), DI
	MOVQ           blocks+24(FP), CX
	VBROADCASTI128 0(DX), Y8
	VBROADCASTI128 16(DX), Y9
	VBROADCASTI128 32(DX), Y10
	VBROADCASTI128 48(DX), Y11
	FILL(0x0f0f0f0f0f0f0f0f, X12, Y12)
	FILL(0x8040201008040201, X13, Y13)
	VPXOR          Y14, Y14, Y14

block:
	VMOVDQU 0(SI), Y0
	VMOVDQU 32(SI), Y1
	HIGH_BIT(Y0, Y2)
	HIGH_BIT(Y1, Y3)
	SET(Y8, 0)
	SET(Y9, 8)
	SET(Y10, 16)
	SET(Y11, 24)
	ADDQ    $64, SI
	ADDQ    $32, DI
	DECQ    CX
	JNZ     block
	VZEROUPPER
	RET

// POSITION keeps in Y0 the groups that allow the bytes at an offset. Adding 0x70
// sets the top bit of 16 to 31, so each byte finds a value in one table only.
#define POSITION(offset, low, high) \
	VPAND   offset(SI), Y13, Y1 \
	VPADDB  Y14, Y1, Y1         \
	VPXOR   Y15, Y1, Y2         \
	VPSHUFB Y1, low, Y1         \
	VPSHUFB Y2, high, Y2        \
	VPOR    Y1, Y2, Y1          \
	VPAND   Y1, Y0, Y0

// HALF sets result to the marks of the next 32 bytes.
#define HALF(result) \
	VPCMPEQB Y0, Y0, Y0     \
	POSITION(0, Y3, Y4)     \
	POSITION(1, Y5, Y6)     \
	POSITION(2, Y7, Y8)     \
	POSITION(3, Y9, Y10)    \
	POSITION(4, Y11, Y12)   \
	VPXOR    Y1, Y1, Y1     \
	NONZERO(Y0, Y1, result) \
	ADDQ     $32, SI

// func markSieve(groups *[5][32]uint8, text *byte, dst *uint64, blocks int)
TEXT ·markSieve(SB), NOSPLIT, $0-32
	MOVQ           groups+0(FP), DX
	MOVQ           text+8(FP), SI
	MOVQ           dst+16(FP), DI
	MOVQ           blocks+24(FP), CX
	VBROADCASTI128 0(DX), Y3
	VBROADCASTI128 16(DX), Y4
	VBROADCASTI128 32(DX), Y5
	VBROADCASTI128 48(DX), Y6
	VBROADCASTI128 64(DX), Y7
	VBROADCASTI128 80(DX), Y8
	VBROADCASTI128 96(DX), Y9
	VBROADCASTI128 112(DX), Y10
	VBROADCASTI128 128(DX), Y11
	VBROADCASTI128 144(DX), Y12
	FILL(0x1f1f1f1f1f1f1f1f, X13, Y13)
	FILL(0x7070707070707070, X14, Y14)
	FILL(0x8080808080808080, X15, Y15)

block:
	HALF(AX)
	HALF(BX)
	SHLQ $32, BX
	ORQ  BX, AX
	MOVQ AX, (DI)
	ADDQ $8, DI
	DECQ CX
	JNZ  block
	VZEROUPPER
	RET

// func findPair(text *byte, limit, gap int, first, last byte) int
TEXT ·findPair(SB), NOSPLIT, $0-40
	MOVQ         text+0(FP), SI
	MOVQ         limit+8(FP), CX
	MOVQ         gap+16(FP), DI
	MOVBLZX      first+24(FP), AX
	MOVBLZX      last+25(FP), BX
	VMOVD        AX, X0
	VMOVD        BX, X1
	VPBROADCASTB X0, Y0
	VPBROADCASTB X1, Y1
	ADDQ         SI, DI
	XORQ         DX, DX

next:
	VPCMPEQB  (SI)(DX*1), Y0, Y2
	VPCMPEQB  (DI)(DX*1), Y1, Y3
	VPAND     Y2, Y3, Y2
	VPMOVMSKB Y2, AX
	TESTL     AX, AX
	JNZ       found
	ADDQ      $32, DX
	CMPQ      DX, CX
	JLT       next
	JMP       done

found:
	TZCNTL AX, AX
	ADDQ   AX, DX

done:
	VZEROUPPER
	MOVQ DX, ret+32(FP)
	RET

// MATCH sets a bit of result for each byte of y that equals those of wanted.
#define MATCH(y, wanted, result) \
	VPCMPEQB  y, wanted, Y7 \
	VPMOVMSKB Y7, result

// func findQuote(text *byte, length int) (at int, backslashes uint32)
//
// In a run of backslashes every second one is escaped, and so is the byte after
// a run of odd length. Adding a run's first bit clears the run, and that tells
// those that begin at odd places from those that begin at even ones.
TEXT ·findQuote(SB), NOSPLIT, $0-28
	MOVQ text+0(FP), SI
	MOVQ length+8(FP), CX
	FILL(0x2222222222222222, X0, Y0)
	FILL(0x5c5c5c5c5c5c5c5c, X1, Y1)
	XORQ DX, DX
	XORQ R8, R8 // 1 if the next byte is escaped
	XORL DI, DI

next:
	VMOVDQU (SI)(DX*1), Y2
	MATCH(Y2, Y0, AX)
	MATCH(Y2, Y1, BX)
	ORL     BX, DI
	ANDNL   BX, R8, BX
	LEAL    (R8)(BX*2), R9  // bytes after a backslash
	ANDNL   BX, R9, R8      // first of a run
	ANDL    $0xaaaaaaaa, R8
	ADDQ    BX, R8
	LEAL    (R8)(R8*1), BX
	SHRQ    $32, R8
	XORL    $0x55555555, BX
	ANDL    R9, BX          // escaped bytes
	ANDNL   AX, BX, AX
	JNZ     found
	ADDQ    $32, DX
	CMPQ    DX, CX
	JLT     next

found:
	TZCNTL AX, AX
	ADDQ   AX, DX
	VZEROUPPER
	MOVQ   DX, at+16(FP)
	MOVL   DI, backslashes+24(FP)
	RET

// func findUnprintable(text *byte, length int) int
TEXT ·findUnprintable(SB), NOSPLIT, $0-24
	MOVQ text+0(FP), SI
	MOVQ length+8(FP), CX
	FILL(0x2020202020202020, X0, Y0)
	XORQ DX, DX

next:
	VPCMPGTB  (SI)(DX*1), Y0, Y1   // signed, so bytes past ASCII are less too
	VPCMPGTB  32(SI)(DX*1), Y0, Y2
	VPMOVMSKB Y1, AX
	VPMOVMSKB Y2, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	JNZ       found
	ADDQ      $64, DX
	CMPQ      DX, CX
	JLT       next

found:
	TZCNTQ AX, AX
	ADDQ   AX, DX
	VZEROUPPER
	MOVQ   DX, ret+16(FP)
	RET

// func copyUnquoted(dst, text *byte, length int) (read, written int)
TEXT ·copyUnquoted(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ text+8(FP), SI
	MOVQ length+16(FP), CX
	FILL(0x5c5c5c5c5c5c5c5c, X1, Y1)
	XORQ DX, DX // DI moves back for each backslash dropped, so one index serves both

next:
	VMOVDQU (SI)(DX*1), Y2
	VMOVDQU Y2, (DI)(DX*1)
	MATCH(Y2, Y1, BX)
	TZCNTL  BX, AX
	ADDQ    AX, DX
	CMPQ    DX, CX
	JGE     end
	TESTL   BX, BX
	JZ      next
	LEAQ    1(DX), AX
	CMPQ    AX, CX
	JEQ     done
	MOVBLZX (SI)(AX*1), BX
	CMPB    BX, $0x22
	JEQ     resolve
	CMPB    BX, $0x5c
	JNE     done

resolve:
	MOVB BX, (DI)(DX*1)
	DECQ DI
	ADDQ $2, DX
	JMP  next

end:
	MOVQ CX, DX

done:
	VZEROUPPER
	MOVQ DX, read+24(FP)
	ADDQ DI, DX
	SUBQ dst+0(FP), DX
	MOVQ DX, written+32(FP)
	RET

// func siftSamples(words *uint32, lastWord uint32, text *byte, samples int) uint64
TEXT ·siftSamples(SB), NOSPLIT, $0-40
	MOVQ         words+0(FP), DI
	MOVL         lastWord+8(FP), AX
	VMOVD        AX, X10
	VPBROADCASTD X10, Y10
	MOVQ         text+16(FP), SI
	MOVQ         samples+24(FP), DX
	FILL(0x9e3779b19e3779b1, X8, Y8)
	FILL(0x85ebca6b85ebca6b, X9, Y9)
	XORQ         BX, BX
	XORQ         CX, CX

next:
	VPMULLD    (SI)(CX*4), Y8, Y0  // the samples' low halves
	VPMULLD    4(SI)(CX*4), Y9, Y1 // and their high ones
	VPXOR      Y0, Y1, Y2
	VPSRLD     $13, Y2, Y2
	VPAND      Y10, Y2, Y2
	VPCMPEQD   Y3, Y3, Y3
	VPXOR      Y4, Y4, Y4
	VPGATHERDD Y3, (DI)(Y2*4), Y4
	VPSRLD     $27, Y0, Y0
	VPSRLD     $27, Y1, Y1
	VPSLLVD    Y0, Y4, Y0
	VPSLLVD    Y1, Y4, Y1
	VPAND      Y0, Y1, Y0
	VMOVMSKPS  Y0, AX
	SHLQ       CX, AX
	ORQ        AX, BX
	ADDQ       $8, CX
	CMPQ       CX, DX
	JLT        next
	VZEROUPPER
	MOVQ       BX, ret+32(FP)
	RET
