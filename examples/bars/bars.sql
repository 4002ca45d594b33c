SELECT date_trunc('minute', Timestamp)::TIMESTAMP_NS AS Minute, Sym,
       arg_min(Price, (Timestamp, _source, _seq)) AS Open, max(Price) AS High, min(Price) AS Low,
       arg_max(Price, (Timestamp, _source, _seq)) AS Close, sum(Size)::BIGINT AS Volume
FROM incremental('Market.Trades', 'bars', 'MINUTE')
GROUP BY ALL
