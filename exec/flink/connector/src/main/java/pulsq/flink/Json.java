package pulsq.flink;

import java.io.IOException;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;
import org.apache.pulsar.shade.com.fasterxml.jackson.core.JsonFactory;
import org.apache.pulsar.shade.com.fasterxml.jackson.core.JsonParser;
import org.apache.pulsar.shade.com.fasterxml.jackson.core.JsonToken;

/**
 * A JSON value that remembers how it was spelt, from start up to end in a document.
 *
 * @param text is that of a scalar, with no quotes or escapes
 * @param keys has the name of each of the items, if the value is an object
 */
record Json(JsonToken token, String text, List<String> keys, List<Json> items, String document, int start, int end) {
  private static final JsonFactory FACTORY = new JsonFactory();

  static Json parse(String document) {
    try (JsonParser parser = FACTORY.createParser(document)) {
      Misfit.unless(parser.nextToken() != null, "there is no JSON value");
      Json value = read(parser, document);
      Misfit.unless(parser.nextToken() == null, "there is more after the JSON value");
      return value;
    } catch (IOException e) {
      throw new Misfit(e.getMessage().lines().findFirst().orElse(""));
    }
  }

  private static Json read(JsonParser parser, String document) throws IOException {
    JsonToken token = parser.currentToken();
    int start = (int) parser.currentTokenLocation().getCharOffset();
    if (!token.isStructStart()) {
      String text = parser.getText();
      int end = token == JsonToken.VALUE_STRING ? (int) parser.currentLocation().getCharOffset() : start + text.length();
      return new Json(token, text, List.of(), List.of(), document, start, end);
    }
    List<String> keys = new ArrayList<>();
    List<Json> items = new ArrayList<>();
    while (!parser.nextToken().isStructEnd()) {
      if (parser.currentToken() == JsonToken.FIELD_NAME) {
        keys.add(parser.currentName());
      } else {
        items.add(read(parser, document));
      }
    }
    return new Json(token, null, keys, items, document, start, (int) parser.currentTokenLocation().getCharOffset() + 1);
  }

  boolean isNull() {
    return token == JsonToken.VALUE_NULL;
  }

  boolean isString() {
    return token == JsonToken.VALUE_STRING;
  }

  boolean isArray() {
    return token == JsonToken.START_ARRAY;
  }

  boolean isObject() {
    return token == JsonToken.START_OBJECT;
  }

  /** Returns an object's members, with the last value of a name that is repeated. */
  Map<String, Json> members() {
    Map<String, Json> members = new LinkedHashMap<>();
    for (int i = 0; i < keys.size(); i++) {
      members.put(keys.get(i), items.get(i));
    }
    return members;
  }

  /** Returns the value as it was written, less the space between its tokens, and with its numbers spelt anew. */
  String compact(UnaryOperator<String> number) {
    StringBuilder out = new StringBuilder();
    for (int i = start, from = i; i < end; from = i) {
      char c = document.charAt(i++);
      if (c == '"') {
        while (document.charAt(i++) != '"') {
          i += document.charAt(i - 1) == '\\' ? 1 : 0;
        }
        out.append(document, from, i);
      } else if (c == '-' || c >= '0' && c <= '9') {
        while (i < end && "0123456789.eE+-".indexOf(document.charAt(i)) >= 0) {
          i++;
        }
        out.append(number.apply(document.substring(from, i)));
      } else if (c > ' ') {
        out.append(c);
      }
    }
    return out.toString();
  }

  @Override
  public String toString() {
    return compact(UnaryOperator.identity());
  }

  /** Returns a plain value as pulsq writes it to a topic or in a message key. */
  static String write(Object value, Type type) {
    if (value == null) {
      return "null";
    }
    StringJoiner parts = type.kind == Type.Kind.ARRAY ? new StringJoiner(",", "[", "]") : new StringJoiner(",", "{", "}");
    switch (type.kind) {
      case ARRAY -> ((List<?>) value).forEach(item -> parts.add(write(item, type.element())));
      case MAP -> ((Map<?, ?>) value).forEach((key, item) -> parts.add(quote((String) key) + ":" + write(item, type.element())));
      case ROW -> {
        for (int i = 0; i < type.parts.size(); i++) {
          parts.add(quote(type.names.get(i)) + ":" + write(((List<?>) value).get(i), type.parts.get(i)));
        }
      }
      default -> {
        boolean bare = value instanceof Double number ? Double.isFinite(number)
            : type.isNumber() || type.kind == Type.Kind.BOOLEAN || type.kind == Type.Kind.JSON;
        return bare ? scalar(value, type) : quote(scalar(value, type));
      }
    }
    return parts.toString();
  }

  /** Returns the text of a value that is not nested, as it is in JSON but with no quotes. */
  static String scalar(Object value, Type type) {
    return switch (type.kind) {
      case REAL, DOUBLE -> Numbers.shortest((Double) value, type.kind == Type.Kind.REAL);
      case TIMESTAMP, TIMESTAMPTZ -> TimeText.iso((ZonedDateTime) value, type);
      default -> Casts.text(value, type);
    };
  }

  static String quote(String text) {
    return quote(text, "\"\\\n\r\t");
  }

  /** Of the characters that have a short escape, only the given ones get it. */
  static String quote(String text, String shortened) {
    StringBuilder quoted = new StringBuilder("\"");
    for (char c : text.toCharArray()) {
      if (shortened.indexOf(c) >= 0) {
        quoted.append('\\').append("\"\\nrtbf".charAt("\"\\\n\r\t\b\f".indexOf(c)));
      } else if (c < ' ') {
        quoted.append(String.format("\\u%04x", (int) c));
      } else {
        quoted.append(c);
      }
    }
    return quoted.append('"').toString();
  }
}
