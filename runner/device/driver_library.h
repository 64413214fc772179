#pragma once

#include <dlfcn.h>

#include <string>

#include "runner/base/text.h"
#include "runner/process/environment.h"

namespace proctor {

inline constexpr unsigned kDriverNameSize = 256;

// Stays loaded: drivers start threads of their own.
class DriverLibrary {
 public:
  // The loader knows only the LD_LIBRARY_PATH that this process started with.
  DriverLibrary(const char* name, const Environment& environment) {
    const std::string folders = ValueOf(environment, "LD_LIBRARY_PATH");
    for (const std::string_view folder : Split(folders, ':')) {
      if (handle_ == nullptr && !folder.empty()) {
        handle_ = dlopen(Cat(folder, "/", name).c_str(), RTLD_LAZY);
      }
    }
    if (handle_ == nullptr) handle_ = dlopen(name, RTLD_LAZY);
  }

  explicit operator bool() const { return handle_ != nullptr; }

  // -1 if the driver is too old to have the function.
  template <typename... Arguments>
  int Call(const char* function, Arguments... arguments) const {
    void* address = dlsym(handle_, function);
    return address ? reinterpret_cast<int (*)(Arguments...)>(address)(arguments...) : -1;
  }

  template <typename... Arguments>
  std::string Text(const char* function, Arguments... arguments) const {
    char text[kDriverNameSize] = "";
    Call(function, arguments..., +text, kDriverNameSize - 1);
    return text;
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace proctor
