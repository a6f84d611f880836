#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace fmha::report {

/// The text of the file with this name, without its folder, if the build compiled it in.
[[nodiscard]] std::optional<std::string_view> template_file(std::string_view name);

/// The named file, with each `@KEY@` replaced. The values are not searched for keys.
[[nodiscard]] std::string fill_template(std::string_view name,
                                        const std::map<std::string_view, std::string>& values);

}  // namespace fmha::report
