#pragma once

#define CLERKD_VERSION "1.1.0"
