#pragma once

#include "stoa/engine/engine.h"
#include "stoa/network/native_channel.h"

namespace stoa::native {

/// Reads a query, whose type has been read, and answers it. Throws if the connection cannot go on, because it broke or
/// because the start of the next packet is not known.
void answer_query(Channel& channel, Session& session);

}  // namespace stoa::native
