// Finds the client of a cluster's directory, or of a bundle from it.
#pragma once

#include <filesystem>
#include <optional>

namespace stampede {

// Gives the path of its client.json, and in a dev cluster moves this thread to the client's
// network. Nothing if the directory cannot be used as it is: `stampede explain` then says why.
std::optional<std::filesystem::path> enter_client_site(const std::filesystem::path& directory);

}  // namespace stampede
