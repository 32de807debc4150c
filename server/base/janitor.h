/* Freeing a deleted file of gigabytes takes a while, and falls to whoever closes it last. */
#pragma once

/* Closes it on a thread that nobody waits for. */
void janitor_close(int fd);
