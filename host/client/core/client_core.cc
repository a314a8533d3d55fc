#include "host/client/core/client_core.h"
