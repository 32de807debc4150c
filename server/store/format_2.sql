-- From format 1 to format 2.

ALTER TABLE jobs ADD COLUMN steps TEXT;   -- JSON, for a pipeline
ALTER TABLE jobs ADD COLUMN size REAL;    -- of its work, where that is not input_rows

-- Bounds on a text column's spelling, as column/dictionary.h has them.
ALTER TABLE columns ADD COLUMN shortest_word INTEGER NOT NULL DEFAULT 0;
ALTER TABLE columns ADD COLUMN longest_word INTEGER NOT NULL DEFAULT 0;
ALTER TABLE columns ADD COLUMN alphabet_low INTEGER NOT NULL DEFAULT 0;
ALTER TABLE columns ADD COLUMN alphabet_high INTEGER NOT NULL DEFAULT 0;

-- Format 1 knew only whether all rows were hex digits of one length.
UPDATE columns SET
    shortest_word = iif(first_non_code = -1, hex_digits, 0),
    longest_word = iif(first_non_code = -1, hex_digits, word_bytes),
    alphabet_low = iif(first_non_code = -1, 0x03FF000000000000, -1),
    alphabet_high = iif(first_non_code = -1, 0x0000007E0000007E, -1)
WHERE words > 0;
ALTER TABLE columns DROP COLUMN hex_digits;
ALTER TABLE columns DROP COLUMN first_non_code;
