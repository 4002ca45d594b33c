import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** Prints what Arrow's Flight SQL JDBC driver sees at a URL, one line for each question. */
public class Check {
  static void print(String label, ResultSet result, String... columns) throws SQLException {
    List<String> rows = new ArrayList<>();
    while (result.next()) {
      List<String> values = new ArrayList<>();
      for (String column : columns) {
        values.add(result.getString(column));
      }
      rows.add(String.join(",", values));
    }
    result.close();
    System.out.println(label + "=" + String.join(";", rows));
  }

  public static void main(String[] arguments) throws Exception {
    try (Connection connection = DriverManager.getConnection(arguments[0], "any", arguments[1])) {
      String sql = "SELECT Sym, Price, Timestamp FROM Market.Trades WHERE Id < 2 ORDER BY Id";
      print("query", connection.createStatement().executeQuery(sql), "Sym", "Price", "Timestamp");

      sql = "SELECT count(*) AS n FROM Market.Trades WHERE Sym = ? AND Id >= ?";
      for (long least : new long[] {0, 50}) {
        try (PreparedStatement prepared = connection.prepareStatement(sql)) {
          prepared.setString(1, "S1");
          prepared.setLong(2, least);
          print("from " + least, prepared.executeQuery(), "n");
        }
      }
      try {
        connection.createStatement().execute("SET threads = 64");
      } catch (SQLException refusal) {
        System.out.println("refused=" + refusal.getMessage().contains("not allowed"));
      }

      DatabaseMetaData about = connection.getMetaData();
      System.out.println("product=" + about.getDatabaseProductName());
      print("catalogs", about.getCatalogs(), "TABLE_CAT");
      print("schemas", about.getSchemas(), "TABLE_SCHEM");
      print("tables", about.getTables(null, "Market", "%", null), "TABLE_NAME", "TABLE_TYPE");
      print("columns", about.getColumns(null, null, "Trades", "%"), "COLUMN_NAME", "TYPE_NAME");
      print("keys", about.getPrimaryKeys(null, "Market", "Trades"), "COLUMN_NAME");

      // Tools call any of these, and the driver fails on an answer that the server lacks.
      List<String> failing = new ArrayList<>();
      for (Method method : DatabaseMetaData.class.getMethods()) {
        try {
          if (method.getParameterCount() == 0 && method.invoke(about) instanceof ResultSet result) {
            result.close();
          }
        } catch (ReflectiveOperationException failure) {
          if (!(failure.getCause() instanceof UnsupportedOperationException)) {
            failing.add(method.getName() + " " + failure.getCause());
          }
        }
      }
      System.out.println("failing=" + String.join(";", failing));
    }
  }
}
