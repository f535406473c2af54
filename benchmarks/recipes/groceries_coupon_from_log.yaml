# The rows and labels of groceries_coupon, from the log alone.
name: groceries_coupon_from_log
people: {key: household_id, join: demographics}
label: {log: coupons, within: 28d}
cutoff: [2017-04-21, 2017-05-19, 2017-06-16, 2017-07-14, 2017-08-11, 2017-09-08, 2017-10-06]
look_back: 84d
logs:
  transactions:
    file: transactions
    join: {file: products, columns: [department]}
    time: transaction_timestamp
    event: department
    object: product_id
    values: [sales_value, retail_disc, coupon_disc]
    known_after: 0d
    features:
      baskets: {distinct: basket_id}
      baskets in 28 days: {distinct: basket_id, last: 28d}
      days since a coupon: {days_since: "coupon_disc > 0"}
  coupons: {file: coupon_redemptions, time: redemption_date}
history:
  campaigns:
    file: campaigns
    time: start_date
    columns: [campaign_type]
    features: {campaigns in 28 days: {count: true, last: 28d}}
