-- Version 2 adds the range of inputs that a row was verified on. It is NULL in the rows of version 1,
-- which tells the next sweep to verify them again.

ALTER TABLE results ADD COLUMN input_range TEXT;
