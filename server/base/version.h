#pragma once

#define CLERKD_VERSION "1.0.0"
