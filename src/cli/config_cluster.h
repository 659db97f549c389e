#pragma once

#include "cli/config_file.h"
#include "stoa/cluster/config.h"

namespace stoa {

/// Reads <zookeeper>, <remote_servers>, <macros>, <s3>, <kafka> and what goes with them. `native` are this server's
/// endpoints of the native protocol, and `tls` is its certificate, if it has one.
[[nodiscard]] ClusterConfig cluster_config_of(const Element& root, std::span<const Endpoint> native,
                                              const TlsContextPtr& tls);

}  // namespace stoa
