/* Freeing a deleted file of gigabytes takes a while, and falls to whoever closes it last. */
#pragma once

/* Closes a large file on a thread that nobody waits for, and a small one now. */
void janitor_close(int fd);
/* For one who needs the room: waits for those that this process has handed in. */
void janitor_catch_up(void);
