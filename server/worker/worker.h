#pragma once

/* Serves one device until its socket closes. Returns the exit status. */
int worker_main(void);
