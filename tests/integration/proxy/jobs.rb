# The Sidekiq job of test_job_queues.py. REDIS_URL names the proxy.

require "sidekiq"

class Double
  include Sidekiq::Worker

  def perform(number)
    Sidekiq.redis { |redis| redis.rpush("doubled", 2 * number) }
  end
end
