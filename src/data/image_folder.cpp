#include <rushlight/data/image_folder.h>

#include <algorithm>
#include <cctype>

#include <rushlight/from_data.h>

#include "core/os/folder.h"
#include "data/check_index.h"
#include "io/error_context.h"

namespace rush::data::datasets {
namespace {

// torchvision's list. The last three cannot be decoded, which is reported and not passed over.
constexpr std::string_view kExtensions[] = {".jpg", ".jpeg", ".png",  ".bmp", ".ppm",
                                            ".pgm", ".tif",  ".tiff", ".webp"};

bool is_image(std::string name) {
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::any_of(std::begin(kExtensions), std::end(kExtensions),
                     [&](std::string_view extension) { return name.ends_with(extension); });
}

// Without what macOS, Jupyter and the like leave in folders.
std::vector<os::FolderEntry> visible_entries(const std::string& folder) {
  auto entries = io::in_file(folder, [&] { return os::list_folder(folder); });
  std::erase_if(entries, [](const os::FolderEntry& entry) {
    return entry.name.starts_with('.') || entry.name == "__MACOSX";
  });
  return entries;
}

// The images below a folder, each with the folder that holds it.
struct ImageSearch {
  void search(const std::string& parent, const os::FolderEntry& folder) {
    // A link to a folder above would never end.
    if (std::find(above.begin(), above.end(), folder.identity) != above.end()) return;
    above.push_back(folder.identity);
    const std::string path = parent + "/" + folder.name;
    for (const os::FolderEntry& entry : visible_entries(path)) {
      if (entry.is_folder) {
        search(path, entry);
      } else if (is_image(entry.name)) {
        found.emplace_back(path, entry.name);
      }
    }
    above.pop_back();
  }

  std::vector<std::pair<uint64_t, uint64_t>> above;
  std::vector<std::pair<std::string, std::string>> found;
};

}  // namespace

ImageFolder::ImageFolder(const std::string& root, int64_t channels) : channels_(channels) {
  std::vector<Sample> samples;
  for (const os::FolderEntry& folder : visible_entries(root)) {
    if (!folder.is_folder) continue;
    ImageSearch images;
    images.search(root, folder);
    check<FileError>(!images.found.empty(),
                     "{}: the class folder {} has no image. Remove it, or add some.", escaped(root),
                     rush::quoted(folder.name));
    std::sort(images.found.begin(), images.found.end());
    for (const auto& [parent, name] : images.found) {
      samples.push_back({parent + "/" + name, std::ssize(classes_)});
    }
    classes_.push_back(folder.name);
  }
  check<FileError>(!classes_.empty(),
                   "{}: there is no class folder. Put the images in one folder for each class.",
                   escaped(root));
  samples_ = std::make_shared<const std::vector<Sample>>(std::move(samples));
}

Example<> ImageFolder::get(size_t index) {
  const Sample& sample = (*samples_)[checked_index(index, samples_->size())];
  return {read_image(sample.path, channels_).to(kFloat).div_(255), tensor(sample.target)};
}

}  // namespace rush::data::datasets
