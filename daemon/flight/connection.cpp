#include "tailrace/daemon/flight/connection.hpp"

#include <dlfcn.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include "tailrace/daemon/announcement.hpp"
#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/whole_files.hpp"

namespace tailrace::flight {
namespace {

ClientSettings read_url(const std::string& url) {
  const std::size_t end = url.find("://");
  const std::string scheme = url.substr(0, end);
  if (end == std::string::npos ||
      (scheme != "grpc" && scheme != "grpc+tcp" && scheme != "grpc+tls")) {
    throw Error("this is not a Flight server's address", url,
                "write grpc+tls://HOST:PORT, grpc://127.0.0.1:PORT or local");
  }
  const net::Address address =
      net::Address::parse(url.substr(end + 3, url.find('/', end + 3) - (end + 3)));
  if (scheme != "grpc+tls" && !address.is_loopback()) {
    throw Error("the token would leave this host unencrypted", url, "use grpc+tls://");
  }
  return {address.host, address.port, scheme == "grpc+tls"};
}

/// Nothing unless the choice is the root's own daemon.
std::optional<daemon::Endpoint> own_endpoint(const io::Root& root, const ServerChoice& choice) {
  if (choice.url.value_or("local") == "local") {
    try {
      return daemon::find_endpoint(root, "flight");
    } catch (const Error& error) {
      throw CallError(CallError::Kind::unavailable, error.what());
    }
  }
  const ClientSettings chosen = read_url(*choice.url);
  auto announcement = daemon::read_announcement(root);
  if (!announcement || !announcement->endpoints.contains("flight")) {
    return std::nullopt;
  }
  const daemon::Endpoint& endpoint = announcement->endpoints["flight"];
  const ClientSettings own = read_url(endpoint.url);
  const bool is_same_host =
      chosen.host == own.host ||
      (chosen.host == "localhost" && net::Address{own.host, own.port}.is_loopback());
  return is_same_host && chosen.port == own.port && chosen.uses_tls == own.uses_tls
             ? std::optional(endpoint)
             : std::nullopt;
}

/// The certificate of the root's daemon, if no authority signed it and it names this host.
/// Otherwise empty, which trusts the system's authorities.
std::string own_certificate_for(const io::Root& root, const std::string& host) {
  auto announcement = daemon::read_announcement(root);
  const std::string path = announcement ? announcement->endpoints["flight"].certificate : "";
  if (::access(path.c_str(), R_OK) != 0) {
    return "";
  }
  const std::string pem = read_pem(path);
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free);
  const bool fits =
      certificate && X509_self_signed(certificate.get(), 1) == 1 &&
      (X509_check_host(certificate.get(), host.data(), host.size(), 0, nullptr) == 1 ||
       X509_check_ip_asc(certificate.get(), host.c_str(), 0) == 1);
  return fits ? pem : "";
}

} // namespace

const Transport& transport() {
  static const Transport* const loaded = [] {
    const io::Path path = std::filesystem::read_symlink("/proc/self/exe").parent_path() /
                          "../lib/libtailrace_flight_wire.so";
    void* module = ::dlopen(path.c_str(), RTLD_LAZY);
    const void* table = module != nullptr ? ::dlsym(module, "tailrace_flight_transport") : nullptr;
    if (table == nullptr) {
      throw Error(std::string("cannot load Arrow Flight: ") + ::dlerror(), "",
                  "install Tailrace again");
    }
    return static_cast<const Transport*>(table);
  }();
  return *loaded;
}

std::unique_ptr<Client> connect(const io::Root& root, const ServerChoice& choice,
                                daemon::Access wanted) {
  const auto own = own_endpoint(root, choice);
  ClientSettings settings = read_url(own ? own->url : *choice.url);
  settings.is_own = own.has_value();
  if (choice.ca_file) {
    settings.authorities = read_pem(*choice.ca_file);
  } else if (!own && settings.uses_tls) {
    settings.authorities = own_certificate_for(root, settings.host);
  }
  if (choice.token_file) {
    settings.token = daemon::read_token_file(*choice.token_file);
  } else if (const auto token = daemon::token_from_environment()) {
    settings.token = *token;
  } else if (own) {
    const bool is_readable = ::access(daemon::token_path(root, wanted).c_str(), R_OK) == 0;
    settings.token = daemon::find_token(root, is_readable ? wanted : daemon::Access::read_only);
  } else {
    throw Error("there is no token for this server", *choice.url,
                "set TAILRACE_TOKEN, or pass --token-file");
  }
  return transport().connect(settings);
}

std::string read_pem(const io::Path& path) {
  constexpr std::uint64_t max_pem_bytes = 16 << 20;
  auto text = io::read_file(io::real_file_system(), path, max_pem_bytes);
  if (!text) {
    throw os_error(ENOENT, "read", path.string());
  }
  return std::move(*text);
}

} // namespace tailrace::flight
