; Counts the primes below 256, and writes a message to a port. A ROM of 512 bytes at the top of memory.
        .setcpu "6502"
        .macpack longbranch

pointer = $10
count   = $12
flags   = $0200
port    = $F001

        .org $FE00
reset:  SEI
        LDX #$FF
        TXS
        lda #<flags
        sta pointer
        lda #>flags
        sta pointer+1
        ldy #0
        sty count
        lda #%00000001
fill:   sta (pointer),Y
        iny
        bne fill

        ldx #2
next:   lda flags,x
        beq skip
        inc a:count             ; The long form, though the short one would do.
        txa
strike: stx pointer
        clc
        adc pointer
        bcs skip
        tay
        lda #0
        sta flags,y
        tya
        jmp strike
skip:   inx
        bne next
        jmp (exits + 2)

message:
        .byte "primes; ", 010, 'x', <reset, >reset, 0
        .res 150, $EA

report: ldx #0
print:  lda message,x
        jeq reset               ; Too far for a branch.
        asl a
        ror
        sta port
        inx
        jne print
        bne *-2
ignore: rti

exits:  .word reset, report, report - reset
        .res $FFFA - *, $FF
        .org $FFFA
        .addr ignore, reset, ignore
