package pawmark.android;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URL;

/** Requests to the JSON API of {@code pawmark serve}. */
final class Collector {
  private static final int PATIENCE_MILLIS = 10000;
  private static final int MAX_ANSWER_BYTES = 2 << 20;

  private final String url;
  private final String token;

  Collector(String url, String token) {
    this.url = String.valueOf(url).trim().replaceAll("/+$", "");
    this.token = String.valueOf(token).trim();
  }

  static String quote(String text) {
    StringBuilder json = new StringBuilder("\"");
    for (char unit : String.valueOf(text).toCharArray()) {
      if (unit < ' ' || unit == '"' || unit == '\\') {
        json.append("\\u").append(Integer.toHexString(0x10000 | unit).substring(1));
      } else {
        json.append(unit);
      }
    }
    return json.append('"').toString();
  }

  String post(String route, String json) throws IOException {
    if (!url.startsWith("http://") && !url.startsWith("https://")) {
      throw new IOException(url + " is no collector's URL; give one such as http://127.0.0.1:7296");
    }
    HttpURLConnection connection =
        (HttpURLConnection) new URL(url + "/api" + route).openConnection(Proxy.NO_PROXY);
    try {
      connection.setConnectTimeout(PATIENCE_MILLIS);
      connection.setReadTimeout(PATIENCE_MILLIS);
      connection.setInstanceFollowRedirects(false);
      connection.setRequestProperty("Authorization", "Bearer " + token);
      connection.setRequestProperty("Content-Type", "application/json");
      connection.setDoOutput(true);
      OutputStream body = connection.getOutputStream();
      body.write(json.getBytes("UTF-8"));
      body.close();
      int status = connection.getResponseCode();
      if (status == HttpURLConnection.HTTP_OK) {
        return read(connection.getInputStream());
      }
      throw new IOException("status " + status + " " + read(connection.getErrorStream()));
    } catch (IOException error) {
      throw new IOException("a request to " + url + " failed: " + error.getMessage(), error);
    } finally {
      connection.disconnect();
    }
  }

  private static String read(InputStream stream) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    byte[] buffer = new byte[4096];
    for (int count = 0; stream != null && count >= 0 && bytes.size() < MAX_ANSWER_BYTES;) {
      bytes.write(buffer, 0, count);
      count = stream.read(buffer);
    }
    return bytes.toString("UTF-8");
  }
}
