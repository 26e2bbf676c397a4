#include "commands.h"
#include "core/accelerator.h"
#include "core/check.h"
#include "io/json_text.h"
#include "layout.h"

#include <rushlight/parallel.h>

namespace rush::cli {

std::string devices(const Request& request) {
  std::vector<Row> rows;
  std::vector<std::string> items;
  const auto add = [&](Device device, const std::string& name, const std::string& details) {
    rows.push_back({device.str(), name, details});
    items.push_back(json_object({{"device", io::json_string(device.str())},
                                 {"name", io::json_string(name)},
                                 {"details", io::json_string(details)}}));
  };
  add(kCPU, get_cpu_capability(), format_message("{} threads", get_num_threads()));

  std::vector<Row> missing;
  JsonMembers reasons;
  for (const DeviceType type : {kCUDA, kVulkan}) {
    Accelerator* accelerator = find_accelerator(type);
    if (accelerator == nullptr) {
      missing.push_back({Device(type).str(), why_unavailable(type)});
      reasons.emplace_back(Device(type).str(), io::json_string(why_unavailable(type)));
      continue;
    }
    for (int i = 0; i < accelerator->device_count(); ++i) {
      const Device device(type, static_cast<DeviceIndex>(i));
      const DeviceDescription found = accelerator->describe_device(device.index());
      add(device, found.name,
          format_message("{} MiB, version {}.{}{}{}{}", found.memory_bytes >> 20, found.major,
                         found.minor, found.driver.empty() ? "" : ", ", found.driver,
                         found.has_float64 ? "" : ", no float64"));
    }
  }
  Report report{.json = {{"devices", json_list(items)}, {"unavailable", json_object(reasons)}}};
  report.add_section("Devices", rows);
  if (!missing.empty()) report.add_section("Not available", missing);
  return request.json ? json_document(report.json) : report.text;
}

}  // namespace rush::cli
