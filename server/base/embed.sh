#!/bin/sh
# Prints the assembly for the table that embedded.h describes. Usage: embed.sh FILE...
set -eu

index=0
for file; do
    index=$((index + 1))
    cat <<END
    .section .rodata
path$index: .asciz "$file"
data$index: .incbin "$file"
end$index: .byte 0
END
done

printf '    .section .data.rel.ro\n    .balign 8\n    .globl embedded_files\nembedded_files:\n'
for each in $(seq "$index"); do
    echo "    .quad path$each, data$each, end$each - data$each"
done
printf '    .quad 0, 0, 0\n    .section .note.GNU-stack,"",%%progbits\n'
