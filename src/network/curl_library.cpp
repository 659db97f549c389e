#include "network/curl_library.h"

#include <dlfcn.h>

#include "stoa/base/error.h"

namespace stoa {
namespace {

void* loaded(void* result) {
  if (result != nullptr) return result;
  throw Error(ErrorCode::support_is_disabled, "Cannot load libcurl: {}", ::dlerror())  // NOLINT(concurrency-mt-unsafe)
      .with_hint("Install the package libcurl4.");
}

Curl load() {
  void* library = loaded(::dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL));
  Curl functions;
#define STOA_LOAD(name) \
  functions.name = reinterpret_cast<decltype(functions.name)>(loaded(::dlsym(library, "curl_" #name)));
  STOA_CURL_FUNCTIONS(STOA_LOAD)
#undef STOA_LOAD
  if (const CURLcode code = functions.global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK) {
    throw Error(ErrorCode::system_error, "Cannot start libcurl: {}", functions.easy_strerror(code));
  }
  return functions;
}

}  // namespace

const Curl& curl() {
  static const Curl functions = load();
  return functions;
}

}  // namespace stoa
