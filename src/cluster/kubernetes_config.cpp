#include "cluster/kubernetes_config.h"

#include <openssl/evp.h>

#include <filesystem>

#include "base/base64.h"
#include "base/text.h"
#include "formats/json_writer.h"
#include "formats/yaml.h"
#include "os/file_status.h"
#include "os/files.h"
#include "os/machine.h"

namespace backstay::fleet {
namespace {

constexpr std::size_t kMaxFileBytes = 1 << 20;

// A part of a kubeconfig, and the file that it is in.
struct Part {
  const Yaml* yaml = nullptr;
  std::string_view path;

  const Yaml* find(std::string_view key) const { return yaml != nullptr ? yaml->find(key) : nullptr; }
  Part operator[](std::string_view key) const { return {find(key), path}; }
  std::string text() const { return yaml != nullptr ? yaml->text : ""; }
  bool is_true() const { return equal_ignoring_case(text(), "true"); }
  bool is_set() const { return yaml != nullptr && !(yaml->text.empty() && yaml->items.empty()); }

  std::vector<Part> items() const {
    std::vector<Part> parts;
    if (yaml == nullptr) return parts;
    for (const Yaml& item : yaml->items) parts.push_back({&item, path});
    return parts;
  }
  std::string as_path() const {
    return text().empty() ? "" : (std::filesystem::path(path).parent_path() / text()).string();
  }
  std::string place() const {
    if (yaml == nullptr) return std::string(path);
    return fmt::format("{}:{}:{}", path, yaml->place.line, yaml->place.column);
  }
};

// `kind` is "context", "cluster" or "user".
Result<Part> named(const std::vector<Part>& roots, const std::string& kind, const Part& name) {
  for (const Part& root : roots) {
    for (const Part& entry : root[kind + "s"].items()) {
      if (entry["name"].text() == name.text()) return entry[kind];
    }
  }
  return fail("{}: no {} is named \"{}\"", name.place(), kind, name.text());
}

Result<void> read_pem(const Part& owner, const std::string& key, KubeSecret& secret) {
  const Part data = owner[key + "-data"];
  auto decoded = decode_base64(data.text());
  if (!decoded) return fail("{}: {}-data is not base64", data.place(), key);
  secret = {.data = std::move(*decoded), .file = data.is_set() ? "" : owner[key].as_path()};
  return {};
}

// To pass over one of these would be to act as someone else, or by another route, than the file says.
Result<void> refuse(const Part& owner, std::string_view key, std::string_view remedy) {
  if (!owner[key].is_set()) return {};
  return fail("{}: {} is not supported; {}", owner[key].place(), key, remedy);
}

Result<void> read_cluster(const Part& cluster, KubeAccess& access) {
  access.server = cluster["server"].text();
  if (access.server.empty()) return fail("{}: the cluster has no server", cluster.place());
  if (!contains(access.server, "://")) access.server.insert(0, "https://");
  access.server_name = cluster["tls-server-name"].text();
  access.verify = !cluster["insecure-skip-tls-verify"].is_true();
  return refuse(cluster, "proxy-url", "set $https_proxy").and_then([&] {
    return read_pem(cluster, "certificate-authority", access.authority);
  });
}

// As kubectl does, a plug-in is given the content even of a file. The login reports one that cannot be read.
std::string authority_data(const Part& cluster) {
  const Part data = cluster["certificate-authority-data"];
  const std::string path = cluster["certificate-authority"].as_path();
  if (data.is_set() || !modified_time(path)) return data.text();
  const std::string pem = read_file(path, kMaxFileBytes).value_or("");
  std::vector<unsigned char> encoded((2 * pem.size()) + 4);
  const int size = EVP_EncodeBlock(encoded.data(), reinterpret_cast<const unsigned char*>(pem.data()),
                                   static_cast<int>(pem.size()));
  return {encoded.begin(), encoded.begin() + size};
}

std::string exec_info(const Part& exec, const Part& cluster) {
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.begin_object().key("apiVersion").string(exec["apiVersion"].text());
  json.key("kind").string("ExecCredential").key("spec").begin_object().key("interactive").boolean(false);
  if (exec["provideClusterInfo"].is_true()) {
    json.key("cluster").begin_object();
    for (const std::string_view key : {"server", "tls-server-name"}) {
      if (cluster[key].is_set()) json.key(key).string(cluster[key].text());
    }
    if (const std::string data = authority_data(cluster); !data.empty())
      json.key("certificate-authority-data").string(data);
    json.end_object();
  }
  return json.end_object().end_object().finish();
}

Program plugin_of(const Part& exec, const Part& cluster) {
  const Part command = exec["command"];
  Program plugin{.arguments = {contains(command.text(), "/") ? command.as_path() : command.text()},
                 .output_limit_bytes = kMaxFileBytes};
  for (const Part& word : exec["args"].items()) plugin.arguments.push_back(word.text());
  for (const Part& variable : exec["env"].items())
    plugin.environment[variable["name"].text()] = variable["value"].text();
  plugin.environment["KUBERNETES_EXEC_INFO"] = exec_info(exec, cluster);
  return plugin;
}

Result<void> read_user(const Part& user, const Part& cluster, KubeAccess& access) {
  for (const std::string_view key : {"auth-provider", "username", "as", "as-groups"}) {
    if (auto known = refuse(user, key, "give a token, a client certificate or an exec plug-in"); !known)
      return known;
  }
  access.token = {.data = user["token"].text(), .file = user["tokenFile"].as_path()};
  // With these kubectl runs no plug-in, which might log in as someone else.
  const auto has_pem = [&](const std::string& key) {
    return user[key].is_set() || user[key + "-data"].is_set();
  };
  const bool has_own_login = user["token"].is_set() || user["tokenFile"].is_set() ||
                             (has_pem("client-certificate") && has_pem("client-key"));
  if (const Part exec = user["exec"]; exec.is_set() && !has_own_login) {
    if (!exec["command"].is_set()) return fail("{}: exec has no command", exec.place());
    access.plugin = plugin_of(exec, cluster);
  }
  return read_pem(user, "client-certificate", access.certificate).and_then([&] {
    return read_pem(user, "client-key", access.key);
  });
}

Result<KubeAccess> access_in(const std::vector<Part>& roots, const Part& context) {
  const auto cluster = named(roots, "cluster", context["cluster"]);
  if (!cluster) return fail(cluster.error());
  const auto user = context["user"].is_set() ? named(roots, "user", context["user"]) : Part();
  if (!user) return fail(user.error());
  KubeAccess access;
  return read_cluster(*cluster, access).and_then([&] { return read_user(*user, *cluster, access); }).map([&] {
    return access;
  });
}

Result<KubeAccess> load_kubeconfig(const std::vector<std::string>& paths) {
  std::vector<KubeconfigFile> files;
  for (const std::string& path : paths) {
    auto text = read_file(path, kMaxFileBytes);
    if (!text) return fail(text.error());
    files.push_back({path, std::move(*text)});
  }
  return parse_kubeconfig(files);
}

bool is_there(const std::string& path) { return list_files(path).has_value(); }

KubeAccess service_account(const KubePlaces& places) {
  const std::string& host = places.service_host;
  return {.server = fmt::format("https://{}:{}", contains(host, ":") ? "[" + host + "]" : host,
                                places.service_port.empty() ? "443" : places.service_port),
          .authority = {.file = places.service_account + "/ca.crt"},
          .token = {.file = places.service_account + "/token"}};
}

}  // namespace

Result<std::string> KubeSecret::read() const { return file.empty() ? data : read_file(file, kMaxFileBytes); }

Result<KubeAccess> parse_kubeconfig(std::span<const KubeconfigFile> files) {
  std::vector<Yaml> documents;
  documents.reserve(files.size());
  std::vector<Part> roots;
  std::vector<std::string> paths;
  for (const KubeconfigFile& file : files) {
    auto yaml = parse_yaml(file.text, file.path);
    if (!yaml) return fail(yaml.error());
    roots.push_back({&documents.emplace_back(std::move(*yaml)), file.path});
    paths.push_back(file.path);
  }
  for (const Part& root : roots) {
    if (!root["current-context"].is_set()) continue;
    return named(roots, "context", root["current-context"]).and_then([&](const Part& context) {
      return access_in(roots, context);
    });
  }
  return fail("{}: no current-context; choose one with 'kubectl config use-context'", join(paths, ", "));
}

KubePlaces own_kube_places(std::string kubeconfig) {
  return {.kubeconfig = std::move(kubeconfig),
          .kubeconfig_list = environment_value("KUBECONFIG"),
          .service_host = environment_value("KUBERNETES_SERVICE_HOST"),
          .service_port = environment_value("KUBERNETES_SERVICE_PORT"),
          .home = environment_value("HOME")};
}

Result<KubeAccess> find_kube_access(const KubePlaces& places) {
  if (!places.kubeconfig.empty()) return load_kubeconfig({places.kubeconfig});
  if (!places.kubeconfig_list.empty()) {
    std::vector<std::string> paths;
    for (const auto path : split(places.kubeconfig_list, ':')) {
      if (!path.empty() && is_there(std::string(path))) paths.emplace_back(path);
    }
    if (paths.empty()) return fail("$KUBECONFIG names no file that is there: {}", places.kubeconfig_list);
    return load_kubeconfig(paths);
  }
  if (!places.service_host.empty() && is_there(places.service_account + "/token"))
    return service_account(places);
  const std::string usual = places.home + "/.kube/config";
  if (is_there(usual)) return load_kubeconfig({usual});
  return fail(
      "no Kubernetes cluster is known: there is no service account's token and no {}; set $KUBECONFIG",
      usual);
}

}  // namespace backstay::fleet
